# Office-31 at 10/10/11: the source also has 10 classes that the target lacks.
extends: office31-open-set.yaml
name: office31-open-partial
source_only: [bike_helmet, bookcase, bottle, desk_chair, desk_lamp, desktop_computer, file_cabinet, letter_tray,
              mobile_phone, paper_notebook]
