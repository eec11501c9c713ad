# OSBP between all of USPS and MNIST, with the small CNN trained from scratch.
seeds: [0]
metrics: [os, os_star, unk, hos]
protocols:
  - extends: protocols/digits.yaml
methods:
  - {method: osbp, name: osbp-finetune, finetune: true, settings: {dropout: 0.5}}
