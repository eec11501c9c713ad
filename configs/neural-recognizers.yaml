# The neural recognizers on features, with their defaults and under the protocols of recognizers.yaml.
# The three that need examples of unknowns get classes that are neither known nor among the target's unknowns.
seeds: [0]
metrics: [auroc, hos, os_star, unk]
protocols:
  - &mnist
    name: mnist
    data: digits/{domain}.npz
    tasks: [mnist-train > mnist-test]
    random_splits: {count: 3, known: 6, unknown: 4}
    source_rows: 2000
    target_rows: 1000
    backbone: pixels
    image_size: 28
    methods: &source-only [breaking-ties, openmax, medoid-openmax, outlier-ensemble, cool, ii-loss, doc,
                           class-discovery, crosr, mlosr, c2ae, g-openmax, osrci, fake-unknowns, open-gan]
  - <<: *mnist
    name: mnist-with-unknowns
    random_splits: {count: 3, known: 6, source_unknown: 2, unknown: 2}
    methods: &with-unknowns [softmax, background, entropic, objectosphere]
  - {extends: protocols/office31-standard.yaml, methods: *source-only}
  - {extends: protocols/office31-busto.yaml, methods: *with-unknowns}
methods: [softmax, breaking-ties, openmax, medoid-openmax, outlier-ensemble, cool, background, entropic, objectosphere,
          ii-loss, doc, class-discovery, crosr, mlosr, c2ae, g-openmax, osrci, fake-unknowns, open-gan]
