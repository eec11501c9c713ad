# The default method with a frozen and a fine-tuned backbone, on digits, which ResNet-18 does not suit.
seeds: [0]
metrics: [hos, os_star, unk]
protocols:
  - {extends: protocols/digits.yaml, source_rows: 4000, target_rows: 8000, test_rows: 2500}
methods:
  - {method: graph-anchors, name: frozen, backbone: resnet18.a1_in1k, image_size: 64}
  - {method: graph-anchors, name: tuned, backbone: resnet18.a1_in1k, image_size: 64, finetune: true}
  - {method: graph-anchors, name: pixels}
  - {method: graph-anchors, name: small-cnn, finetune: true}
