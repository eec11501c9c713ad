# The adapters on Office-Home, from the images through a frozen ResNet-50.
metrics: [hos, os, os_star, unk, share_error]
protocols:
  - extends: protocols/office-home.yaml
methods: [softmax, graph-anchors, ati, sta, osbp, lacu-svm, partial-ot]
