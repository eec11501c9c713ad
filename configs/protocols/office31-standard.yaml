# Office-31 as ROS splits it: the first 10 classes are known, the last 11 unknown, and the rest left out.
name: office31-standard
data: features/office31-resnet50/{domain}.npz
domains: [amazon, dslr, webcam]
known: [back_pack, bike, bike_helmet, bookcase, bottle, calculator, desk_chair, desk_lamp, desktop_computer,
        file_cabinet]
unknown: [phone, printer, projector, punchers, ring_binder, ruler, scissors, speaker, stapler, tape_dispenser,
          trash_can]
