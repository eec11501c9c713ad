# What ASG's search adds: the default against two negatives that are hardly searched for.
seeds: [0]
metrics: [hos, auroc]
protocols:
  - name: office31-webcam-dslr
    data: features/office31-resnet50/{domain}.npz
    tasks: [webcam > dslr]
    random_splits: {count: 5, known: 10}
  - &usps
    name: usps-6-known
    data: digits/{domain}.npz
    tasks: [usps-train > usps-test]
    random_splits: {count: 5, known: 6}
    source_rows_per_class: 100
    backbone: pixels
    image_size: 16
  - {<<: *usps, name: usps-2-known, random_splits: {count: 5, known: 2}}
methods:
  - asg
  - {method: asg, name: unsearched, settings: {negatives: 2, evaluations: 1}}
  - {method: asg, name: own-rule, settings: {keep: null}}
  - {method: asg, name: own-rule-unsearched, settings: {keep: null, negatives: 2, evaluations: 1}}
