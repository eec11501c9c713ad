# The adapters on Office-31, from frozen ResNet-50 features.
metrics: [hos, os, os_star, unk, share_error]
protocols:
  - extends: protocols/office31-standard.yaml
    methods: [softmax, graph-anchors, ati, sta, osbp, lacu-svm, partial-ot]
  - extends: protocols/office31-busto.yaml
    methods: [softmax, graph-anchors, ati, kase]
  - extends: protocols/office31-20-11.yaml
    methods: [softmax, graph-anchors, sta, osbp, partial-ot]
methods: [softmax, graph-anchors, ati, sta, osbp, kase, lacu-svm, partial-ot]
