"""Methods that never look at the target, by family."""

from osda.recognizers import classical, neural

METHODS = {"softmax": "osda.recognizers.softmax:Softmax", **classical.METHODS, **neural.METHODS}
