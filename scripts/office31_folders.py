"""Run `osda adapt` and `osda evaluate` on the raw Office-31 folders: six tasks, the standard 10/11 split.

Usage: python scripts/office31_folders.py OFFICE31_DIR
"""

import sys
import tempfile
from itertools import permutations
from pathlib import Path
from statistics import mean

import osda

DOMAINS = ("amazon", "dslr", "webcam")


def link_classes(domain: Path, classes: list[str], folder: Path) -> Path:
    folder.mkdir()
    for name in classes:
        (folder / name).symlink_to((domain / name).resolve(), target_is_directory=True)
    return folder


def main(root: Path) -> None:
    classes = sorted(folder.name for folder in (root / DOMAINS[0]).iterdir() if folder.is_dir())
    known, unknown = classes[:10], classes[-11:]
    scores = []
    for source_name, target_name in permutations(DOMAINS, 2):
        with tempfile.TemporaryDirectory() as scratch:
            source = link_classes(root / source_name, known, Path(scratch, "source"))
            target = link_classes(root / target_name, known + unknown, Path(scratch, "target"))
            osda.adapt(source, target, out=Path(scratch, "run"), report=False)
            scores.append(100 * (osda.evaluate_run(Path(scratch, "run"), target).hos or 0))
        print(f"{source_name} to {target_name}: HOS {scores[-1]:.1f}", flush=True)
    print(f"mean HOS {mean(scores):.1f}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
