# The neural recognizers on MNIST with the small CNN, on a budget of about a CPU minute or less for each run.
seeds: [0]
metrics: [auroc]
protocols:
  - &mnist
    name: mnist-cnn
    data: digits/{domain}.npz
    tasks: [mnist-train > mnist-test]
    random_splits: {count: 5, known: 6, unknown: 4}
    source_rows: 10000
    target_rows: 5000
    backbone: small-cnn
    methods: [softmax, osrci, c2ae]
  - <<: *mnist
    name: mnist-cnn-first-split
    random_splits: {count: 1, known: 6, unknown: 4}
    methods: [c2ae-absolute, breaking-ties, medoid-openmax, outlier-ensemble, cool, ii-loss, doc, class-discovery, mlosr,
              fake-unknowns, open-gan, openmax, g-openmax, crosr, max-logit, energy, mahalanobis, knn, vim]
  - <<: *mnist
    name: mnist-cnn-with-unknowns
    random_splits: {count: 1, known: 6, source_unknown: 2, unknown: 2}
    methods: [background, entropic, objectosphere]
methods:
  # On five splits
  - {method: softmax, settings: {classifier: cnn, training: &long {steps: 600, augmentation: none}}}
  - {method: osrci, settings: {<<: *long, n_samples: 512, search_steps: 30}}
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
  - {method: openmax, settings: *quick-cnn}
  - {method: g-openmax, settings: *short}
  - {method: crosr, settings: *short}
  - {method: max-logit, settings: *quick-cnn}
  - {method: energy, settings: *quick-cnn}
  - {method: mahalanobis, settings: *quick-cnn}
  - {method: knn, settings: *quick-cnn}
  - {method: vim, settings: *quick-cnn}
