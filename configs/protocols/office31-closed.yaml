# Office-31 with all 31 classes in both domains.
extends: office31-open-set.yaml
name: office31-closed
known: [back_pack, bike, bike_helmet, bookcase, bottle, calculator, desk_chair, desk_lamp, desktop_computer,
        file_cabinet, headphones, keyboard, laptop_computer, letter_tray, mobile_phone, monitor, mouse, mug,
        paper_notebook, pen, phone, printer, projector, punchers, ring_binder, ruler, scissors, speaker, stapler,
        tape_dispenser, trash_can]
unknown: []
