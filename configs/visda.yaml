# The adapters on VisDA-2017, from the images through a frozen ResNet-50.
metrics: [hos, os, os_star, unk, share_error]
protocols:
  - extends: protocols/visda.yaml
methods: [softmax, graph-anchors, ati, sta, osbp, lacu-svm, partial-ot]
