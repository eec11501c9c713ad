# The four settings of universal adaptation on four data sets. Choose those whose data you have with --protocol.
metrics: [score, h3, closed_set, os_star, unk]
methods: [softmax, graph-anchors, dance, ovanet, uniot, mlnet, glc, lead]
protocols:
  - extends: protocols/office31-open-partial.yaml
  - extends: protocols/office31-open-set.yaml
  - extends: protocols/office31-partial.yaml
  - extends: protocols/office31-closed.yaml
  - extends: protocols/office-home-open-partial.yaml
  - extends: protocols/office-home-open-set.yaml
  - extends: protocols/office-home-partial.yaml
  - extends: protocols/office-home-closed.yaml
  - extends: protocols/visda-open-partial.yaml
  - extends: protocols/visda-open-set.yaml
  - extends: protocols/visda-partial.yaml
  - extends: protocols/visda-closed.yaml
  - extends: protocols/domainnet-open-partial.yaml
  - extends: protocols/domainnet-open-set.yaml
  - extends: protocols/domainnet-partial.yaml
  - extends: protocols/domainnet-closed.yaml
