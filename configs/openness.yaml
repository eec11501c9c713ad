# Office-31 with 0 to 90% of the target unknown.
metrics: [score, os_star, unk, share_error]
protocols:
  - extends: protocols/office31-standard.yaml
    openness: [0, 0.1, 0.3, 0.5, 0.7, 0.9]
methods: [softmax, graph-anchors, partial-ot, osbp, sta]
