site_name: osda
site_description: Open-set domain adaptation in Python
use_directory_urls: false  # so that the site also opens from disk

theme:
  name: material
  font: false
  features: [navigation.sections, navigation.footer, content.code.copy]
  palette:
    - {media: "(prefers-color-scheme: light)", scheme: default}
    - {media: "(prefers-color-scheme: dark)", scheme: slate}

nav:
  - Getting started: index.md
  - Guides:
      - guides/own-model.md
      - guides/tables.md
      - guides/text.md
      - guides/choosing.md
      - guides/extending.md
  - Methods:
      - The default method: methods/graph-anchors.md
      - methods/adapters.md
      - methods/universal.md
      - methods/pseudo-labelling.md
      - methods/classical.md
      - methods/neural.md
  - Measurements:
      - results.md
      - performance.md
  - Reference:
      - reference/commands.md
      - reference/images.md
      - reference/tables.md
      - reference/arrays.md
      - reference/limits.md
      - reference/backbones.md
      - reference/training.md
      - reference/source-free.md
      - reference/files.md
      - reference/report.md
      - reference/labels.md
      - reference/answers.md
      - reference/batches.md
      - reference/metrics.md
      - reference/benchmark.md
      - reference/paper-tables.md
      - reference/api.md

validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: {permalink: true, toc_depth: 3}

hooks: [scripts/api_reference.py]

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            force_inspection: true
            extensions: [scripts/api_reference.py]
            docstring_style: numpy
            docstring_options: {warn_missing_types: false, warn_unknown_params: false}
            filters: ["!^_"]
            members_order: source
            heading_level: 3
            show_root_heading: true
            show_root_full_path: false
            show_bases: false
            show_source: false
            separate_signature: true
            line_length: 90
