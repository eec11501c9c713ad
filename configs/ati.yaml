# ATI's variants, and its plain SVM against an open-set one. Only the order of the rows depends on the seed.
seeds: [0]
metrics: [os, hos, os_star, unk]
protocols:
  - extends: protocols/office31-busto.yaml
    methods: [svm, ati, one-update, ati-lambda, ati-lambda-n1, ati-lambda-n2]
  - extends: protocols/office31-busto.yaml
    name: office31-busto-3-labels
    labelled_per_class: 3
    methods: [svm, ati-lambda]
  - extends: protocols/office31-busto.yaml
    name: office31-busto-no-source-unknowns
    source_unknown: []
    methods: [svm, ati-lambda, open-set-svm, one-update+open-set-svm, ati-lambda+open-set-svm]
methods:
  - {name: svm, method: ati, settings: {classifier: svm, rounds: 0}}
  - {name: ati, method: ati, settings: {classifier: svm, rho: null}}
  - {name: one-update, method: ati, settings: {classifier: svm, rounds: 1}}
  - {name: ati-lambda, method: ati, settings: {classifier: svm}}
  - {name: ati-lambda-n1, method: ati, settings: {classifier: svm, neighbours: 1}}
  - {name: ati-lambda-n2, method: ati, settings: {classifier: svm, neighbours: 2}}
  - {name: open-set-svm, method: ati, settings: {rounds: 0}}
  - {name: one-update+open-set-svm, method: ati, settings: {rounds: 1}}
  - {name: ati-lambda+open-set-svm, method: ati}
