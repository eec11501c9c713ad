# Office-31 at 10/21/0: the target has only the 10 classes that Caltech-256 shares.
extends: office31-open-set.yaml
name: office31-partial
source_only: [bike_helmet, bookcase, bottle, desk_chair, desk_lamp, desktop_computer, file_cabinet, letter_tray,
              mobile_phone, paper_notebook, pen, phone, printer, punchers, ring_binder, ruler, scissors, speaker,
              stapler, tape_dispenser, trash_can]
unknown: []
