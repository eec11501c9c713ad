# Office-Home with all 65 classes in both domains.
extends: office-home.yaml
name: office-home-closed
known: [Alarm_Clock, Backpack, Batteries, Bed, Bike, Bottle, Bucket, Calculator, Calendar, Candles, Chair, Clipboards,
        Computer, Couch, Curtains, Desk_Lamp, Drill, Eraser, Exit_Sign, Fan, File_Cabinet, Flipflops, Flowers, Folder,
        Fork, Glasses, Hammer, Helmet, Kettle, Keyboard, Knives, Lamp_Shade, Laptop, Marker, Monitor, Mop, Mouse, Mug,
        Notebook, Oven, Pan, Paper_Clip, Pen, Pencil, Postit_Notes, Printer, Push_Pin, Radio, Refrigerator, Ruler,
        Scissors, Screwdriver, Shelf, Sink, Sneakers, Soda, Speaker, Spoon, Table, Telephone, ToothBrush, Toys,
        Trash_Can, TV, Webcam]
unknown: []
