# VisDA-2017 at 6/3/3, in alphabetical order.
extends: visda-open-set.yaml
name: visda-open-partial
source_only: [motorcycle, person, plant]
unknown: [skateboard, train, truck]
