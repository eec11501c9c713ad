# The neural recognizers on MNIST with the small CNN, on a budget of about a CPU minute or less for each run.
seeds: [0]
metrics: [auroc, hos, os_star, unk]
protocols:
  - &mnist
    name: mnist-cnn
    data: digits/{domain}.npz
    tasks: [mnist-train > mnist-test]
    random_splits: {count: 5, known: 6, unknown: 4}
    source_rows: 10000
    target_rows: 5000
    backbone: small-cnn
    methods: [softmax, openmax, g-openmax, osrci, crosr, c2ae]
  - <<: *mnist
    name: mnist-cnn-first-split
    random_splits: {count: 1, known: 6, unknown: 4}
    methods: [c2ae-absolute, breaking-ties, medoid-openmax, outlier-ensemble, cool, ii-loss, doc, class-discovery, mlosr,
              fake-unknowns, open-gan]
  - <<: *mnist
    name: mnist-cnn-with-unknowns
    random_splits: {count: 1, known: 6, source_unknown: 2, unknown: 2}
    methods: [background, entropic, objectosphere]
methods:
  # Those with a published figure for this protocol
  - {method: softmax, settings: &cnn {classifier: cnn, training: &long {steps: 600, augmentation: none}}}
  - {method: openmax, settings: *cnn}
  - {method: g-openmax, settings: *long}
  - {method: osrci, settings: {<<: *long, n_samples: 512, search_steps: 30}}
  - {method: crosr, settings: *long}
  - {method: c2ae, settings: &c2ae {<<: *long, decoder_steps: 2500, learning_rate: 0.006}}
  - {method: c2ae, name: c2ae-absolute, settings: {<<: *c2ae, relative: false}}
  # The rest, with half the steps
  - {method: breaking-ties, settings: &quick-cnn {classifier: cnn, training: &short {steps: 300, augmentation: none}}}
  - {method: medoid-openmax, settings: *quick-cnn}
  - {method: outlier-ensemble, settings: *quick-cnn}
  - {method: cool, settings: *short}
  - {method: background, settings: *short}
  - {method: entropic, settings: *short}
  - {method: objectosphere, settings: *short}
  - {method: ii-loss, settings: *short}
  - {method: doc, settings: *short}
  - {method: class-discovery, settings: *short}
  - {method: mlosr, settings: *short}
  - {method: fake-unknowns, settings: *short}
  - {method: open-gan, settings: *short}
