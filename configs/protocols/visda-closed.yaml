# VisDA-2017 with all 12 classes in both domains.
extends: visda.yaml
name: visda-closed
known: [aeroplane, bicycle, bus, car, horse, knife, motorcycle, person, plant, skateboard, train, truck]
unknown: []
