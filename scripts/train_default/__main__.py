"""Make the default method's weights: ``python -m scripts.train_default [FOLDER...]``."""

import argparse
import tempfile
from pathlib import Path

from osda_adapters.graph_anchors import GraphAnchors

from .corpus import LABELLED, UNLABELLED, Corpus


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    Corpus.add_options(parser)
    parser.add_argument("--out", type=Path, default=GraphAnchors.weights_file.parent, help="by default, the package")
    parser.add_argument("--only", choices=[UNLABELLED.name, LABELLED.name], help="make one of the two files")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        corpus = Corpus.of(options, Path(scratch))
        for stage, file in ((UNLABELLED, GraphAnchors.weights_file), (LABELLED, GraphAnchors.label_weights_file)):
            if options.only in (None, stage.name):
                corpus.write_weights(options.out / file.name, stage)


if __name__ == "__main__":
    main()
