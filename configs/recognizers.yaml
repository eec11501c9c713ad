# The recognizers, which never see the target: two sets of digits without a shift, and Office-31 with one.
seeds: [0]
metrics: [auroc, hos, os_star, unk]
protocols:
  - name: mnist
    data: digits/{domain}.npz
    tasks: [mnist-train > mnist-test]
    random_splits: {count: 3, known: 6, unknown: 4}
    source_rows: 2000
    target_rows: 1000
    backbone: pixels
    image_size: 28
  - name: usps
    data: digits/{domain}.npz
    tasks: [usps-train > usps-test]
    random_splits: {count: 3, known: 6, unknown: 4}
    source_rows: 2000
    backbone: pixels
    image_size: 16
  - extends: protocols/office31-standard.yaml
methods:
  - softmax
  - max-logit
  - energy
  - mahalanobis
  - knn
  - vim
  - one-vs-set
  - best-fitting-hyperplanes
  - wsvm
  - pisvm
  - specialized-svm
  - possvm
  - cbssvm
  - one-class-svm
  - nno
  - online-nno
  - ncc
  - rfse
  - osnn
  - evm
  - gpd
  - gev
  - srosr
  - asg
  - wisard
