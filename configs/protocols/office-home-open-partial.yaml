# Office-Home at 10/5/50, in alphabetical order.
extends: office-home.yaml
name: office-home-open-partial
known: [Alarm_Clock, Backpack, Batteries, Bed, Bike, Bottle, Bucket, Calculator, Calendar, Candles]
source_only: [Chair, Clipboards, Computer, Couch, Curtains]
unknown: [Desk_Lamp, Drill, Eraser, Exit_Sign, Fan, File_Cabinet, Flipflops, Flowers, Folder, Fork, Glasses, Hammer,
          Helmet, Kettle, Keyboard, Knives, Lamp_Shade, Laptop, Marker, Monitor, Mop, Mouse, Mug, Notebook, Oven, Pan,
          Paper_Clip, Pen, Pencil, Postit_Notes, Printer, Push_Pin, Radio, Refrigerator, Ruler, Scissors, Screwdriver,
          Shelf, Sink, Sneakers, Soda, Speaker, Spoon, Table, Telephone, ToothBrush, Toys, Trash_Can, TV, Webcam]
