# Office-Home: the first 25 classes are known and the other 40 unknown.
name: office-home
data: office-home/{domain}
domains: [Art, Clipart, Product, Real World]
backbone: resnet50.tv_in1k
known: [Alarm_Clock, Backpack, Batteries, Bed, Bike, Bottle, Bucket, Calculator, Calendar, Candles, Chair, Clipboards,
        Computer, Couch, Curtains, Desk_Lamp, Drill, Eraser, Exit_Sign, Fan, File_Cabinet, Flipflops, Flowers, Folder,
        Fork]
