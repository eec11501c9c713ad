# Office-Home at 25/40/0: the target has only the first 25 classes.
extends: office-home.yaml
name: office-home-partial
source_only: [Glasses, Hammer, Helmet, Kettle, Keyboard, Knives, Lamp_Shade, Laptop, Marker, Monitor, Mop, Mouse, Mug,
              Notebook, Oven, Pan, Paper_Clip, Pen, Pencil, Postit_Notes, Printer, Push_Pin, Radio, Refrigerator, Ruler,
              Scissors, Screwdriver, Shelf, Sink, Sneakers, Soda, Speaker, Spoon, Table, Telephone, ToothBrush, Toys,
              Trash_Can, TV, Webcam]
unknown: []
