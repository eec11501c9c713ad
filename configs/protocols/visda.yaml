# VisDA-2017, from renderings to photographs: the six vehicles are known and the other six classes unknown.
name: visda
data: visda/{domain}
tasks: [train > validation]
backbone: resnet50.tv_in1k
known: [bicycle, bus, car, motorcycle, train, truck]
unknown: [aeroplane, horse, knife, person, plant, skateboard]
