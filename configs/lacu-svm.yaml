# LACU-SVM on new classes without a shift, against the same SVM without unlabelled data.
metrics: [macro_f1, hos, os_star, unk, auroc]
protocols:
  - extends: protocols/mnist-no-shift.yaml
methods:
  - lacu-svm
  - {name: svm, method: lacu-svm, settings: {rounds: 0}}
  - {name: margin-only, method: lacu-svm, settings: {unlabelled_weight: 0}}
  - {name: full-weight, method: lacu-svm, settings: {unlabelled_weight: 1}}
  - {name: authors-C, method: lacu-svm, settings: {C: 1}}
  - {name: lower-balance, method: lacu-svm, settings: {eta: 1.3}}
  - {name: linear, method: lacu-svm, settings: {kernel: linear}}
  - {name: linear-svm, method: lacu-svm, settings: {kernel: linear, rounds: 0}}
