# Every adapter and two baselines, on one draw of the breadth sets and on Office-31's ResNet-50 features.
seeds: [0]
metrics: [score, share_error]
keep_answers: true  # for scripts/selection.py
methods: [graph-anchors, ati, sta, osbp, kase, lacu-svm, partial-ot, oslpp, ovanet, dance, mlnet, uniot, glc, lead,
          softmax, osnn]
protocols:
  - {name: breadth, sets: [breadth], draws: 1}
  - extends: protocols/office31-open-set.yaml
  - extends: protocols/office31-open-partial.yaml
