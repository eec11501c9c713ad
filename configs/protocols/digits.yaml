# Handwritten digits: adapt between the training sets, and score on the target's test set.
name: digits
data: digits/{domain}.npz
tasks: [usps-train > mnist-train > mnist-test, mnist-train > usps-train > usps-test]
known: [0, 1, 2, 3, 4]
unknown: [5, 6, 7, 8, 9]
