"""The least that a script can do: read, fit a logistic regression, predict, write. Usage: SOURCE TARGET OUT."""

import sys

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression

if __name__ == "__main__":
    source, target, out = sys.argv[1:]
    if source.endswith(".csv"):
        X = pd.read_csv(source)
        y, X_target = X.pop("label"), pd.read_csv(target)
    else:
        X, y, X_target = np.load(source)["X"], np.load(source)["y"], np.load(target)["X"]
    pd.Series(LogisticRegression().fit(X, y).predict(X_target)).to_csv(out)
