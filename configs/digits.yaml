# The adapters between USPS and MNIST, on 16 x 16 pixels.
metrics: [hos, os, os_star, unk, share_error]
protocols:
  - extends: protocols/digits.yaml
    backbone: pixels
    source_rows: 3000
    target_rows: 3000
methods: [softmax, graph-anchors, ati, sta, osbp, lacu-svm, partial-ot]
