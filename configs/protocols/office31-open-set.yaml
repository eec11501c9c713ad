# Office-31 at 10/0/11: Busto and Gall's known and target classes, with no unknowns in the source.
extends: office31-busto.yaml
name: office31-open-set
source_unknown: []
