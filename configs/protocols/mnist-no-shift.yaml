# New classes without a domain shift: 500 labelled rows, 1,000 other unlabelled ones, and 1,000 to score on.
extends: digits.yaml
name: mnist-no-shift
tasks: [mnist-train > mnist-train > mnist-test]
source_rows: 500
target_rows: 1000
test_rows: 1000
backbone: pixels
image_size: 28
