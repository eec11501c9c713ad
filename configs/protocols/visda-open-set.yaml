# VisDA-2017 at 6/0/6, in alphabetical order, as papers on universal adaptation split it.
extends: visda.yaml
name: visda-open-set
known: [aeroplane, bicycle, bus, car, horse, knife]
unknown: [motorcycle, person, plant, skateboard, train, truck]
