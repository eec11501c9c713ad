# Office-31 as the Transfer-Learning-Library splits it: the first 20 classes are known and the last 11 unknown.
extends: office31-standard.yaml
name: office31-20-11
known: [back_pack, bike, bike_helmet, bookcase, bottle, calculator, desk_chair, desk_lamp, desktop_computer,
        file_cabinet, headphones, keyboard, laptop_computer, letter_tray, mobile_phone, monitor, mouse, mug,
        paper_notebook, pen]
