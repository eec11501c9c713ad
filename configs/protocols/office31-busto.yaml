# Office-31 as Busto and Gall split it: 10 known classes, 10 unknown ones in the source and 11 others in the target.
name: office31-busto
data: features/office31-resnet50/{domain}.npz
domains: [amazon, dslr, webcam]
known: [back_pack, bike, calculator, headphones, keyboard, laptop_computer, monitor, mouse, mug, projector]
source_unknown: [bike_helmet, bookcase, bottle, desk_chair, desk_lamp, desktop_computer, file_cabinet, letter_tray,
                 mobile_phone, paper_notebook]
unknown: [pen, phone, printer, punchers, ring_binder, ruler, scissors, speaker, stapler, tape_dispenser, trash_can]
