"""Methods that never look at the target, by family."""

METHODS = {
    "softmax": "osda.recognizers.softmax:Softmax",
}
