# OVANet, DANCE, MLNet and UniOT on Office-31's frozen ResNet-50 features, with and without their losses on the target.
metrics: [hos, os_star, unk]
seeds: [0]
protocols:
  - extends: protocols/office31-open-partial.yaml
  - extends: protocols/office31-standard.yaml
    methods: [softmax, ovanet, dance, mlnet, uniot]
methods:
  - softmax
  - ovanet
  - {method: ovanet, name: ovanet-no-target-loss, settings: {entropy_weight: 0.0}}
  - dance
  - {method: dance, name: dance-no-target-loss, settings: {target_weight: 0.0}}
  - mlnet
  - {method: mlnet, name: mlnet-as-ovanet, settings: {neighbour_weight: 0.0, mixup_weight: 0.0, consistency_weight: 0.0}}
  - uniot
  - {method: uniot, name: uniot-no-target-loss, settings: {target_weight: 0.0}}
