# OSBP, STA and KASE on Office-31, from frozen ResNet-50 features, with and without the parts that define them.
metrics: [hos, os, os_star, unk]
protocols:
  - extends: protocols/office31-standard.yaml
    methods: [osbp, osbp-no-reversal, sta, sta-no-alignment, sta-no-noise, kase]
  - extends: protocols/office31-busto.yaml
    methods: [kase, kase-no-teacher-loss, kase-no-weights, kase-decreasing-weights]
methods:
  - osbp
  - {method: osbp, name: osbp-no-reversal, settings: {reversal: 0.0}}
  - sta
  - {method: sta, name: sta-no-alignment, settings: {alignment_weight: 0.0}}
  - {method: sta, name: sta-no-noise, settings: {noise: 0.0}}
  - kase
  - {method: kase, name: kase-no-teacher-loss, settings: {consistency_weight: 0.0}}
  - {method: kase, name: kase-no-weights, settings: {weighting: none}}
  - {method: kase, name: kase-decreasing-weights, settings: {weighting: decreasing}}
