# The default method on awkward targets: the standard Office-31 split, changed in one way at a time, and others.
seeds: [0, 1]
metrics: [score, os_star, unk, rejected, share_error]
methods: [graph-anchors, softmax]
protocols:
  - &resnet50
    extends: protocols/office31-standard.yaml
    name: resnet50
  - {<<: *resnet50, name: resnet50-half-missing, missing: 0.5}
  - {<<: *resnet50, name: resnet50-imbalanced, imbalance: 20}
  - {<<: *resnet50, name: resnet50-100-rows, target_rows: 100}
  - {<<: *resnet50, name: resnet50-all-unknown, missing: 1}
  - {<<: *resnet50, name: resnet50-noise, noise: true}
  - {<<: *resnet50, name: resnet50-3-copies, copies: 3}
  - &dinov2
    <<: *resnet50
    name: dinov2
    data: features/office31-dinov2-small/{domain}.npz
  - {<<: *dinov2, name: dinov2-half-missing, missing: 0.5}
  - {<<: *dinov2, name: dinov2-imbalanced, imbalance: 20}
  - {<<: *dinov2, name: dinov2-100-rows, target_rows: 100}
  - {<<: *dinov2, name: dinov2-all-unknown, missing: 1}
  - {<<: *dinov2, name: dinov2-noise, noise: true}
  - name: blobs
    blobs: {classes: 6, features: 2}
    random_splits: {count: 5, known: 4}
  - &large
    name: mnist-60000-rows
    data: digits/{domain}.npz
    backbone: pixels
    tasks: [usps-train > mnist-train > mnist-test]
    known: [0, 1, 2, 3, 4]
    methods: [graph-anchors]
  - {<<: *large, name: mnist-2000-rows, target_rows: 2000}
  - &activity
    name: activity
    data: features/activity/{domain}.npz
    tasks: [p1 > p2, p2 > p3, p3 > p1]
    random_splits: {count: 1, known: 10}
    methods: [graph-anchors]
  - {<<: *activity, name: activity-1-label-a-class, labelled_per_class: 1}
  - &gas
    name: gas-far
    data: features/gas/{domain}.npz
    tasks: [batch1 > batch6, batch2 > batch8, batch1 > batch9]
    random_splits: {count: 1, known: 4}
    methods: [graph-anchors]
  - {<<: *gas, name: gas-far-1-label-a-class, labelled_per_class: 1}
