# VisDA-2017 at 6/6/0: the target has only the first six classes.
extends: visda-open-set.yaml
name: visda-partial
source_only: [motorcycle, person, plant, skateboard, train, truck]
unknown: []
