"""Compare carrying a model from batch to batch with adapting from the first batch afresh each time.

Usage: python -m scripts.next_batch --data DIR [gas] [wifi] [...] [--splits N] [--labels 0 20] [--rows N] [--name-new]

The first batch is the source, with a random half or two thirds of its classes. In each later one both ways get the same
number of labels, where their own `suggest` asks, and are scored on the rows that neither had labelled. The second
batch, where they are the same, is not scored. A new class is labelled unknown and the score is HOS; with --name-new
it gets its name, and the score is the mean accuracy of all classes.
"""

import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import osda
from osda.core.arrays import Array
from scripts.tasks import Task, parser_for

CHAINS = {
    "gas": ("features/gas", "batch1 batch2 batch3 batch6 batch8 batch9"),
    "bearings": ("breadth/bearings", "0hp 1hp 2hp 3hp"),
    "forest-cover": ("breadth/forest-cover", "rawah comanche-peak other-areas"),
    "office-surf": ("breadth/office-surf", "amazon caltech webcam dslr"),
    "spoken-digits": ("breadth/spoken-digits", "american german french greek"),
    "textures": ("breadth/textures", "near middle far"),
    "wifi": ("breadth/wifi", "september november december"),
    "word-classes": ("breadth/word-classes", "news web flight-queries"),
    "xsid": ("breadth/xsid", "english swiss-german arabic kazakh"),
}
_MOST_CLASSES = 20


def tasks(data: Path, chain: str, split: int, most_rows: int) -> Iterator[Task]:
    """One for each batch after the first, all with the same source."""
    folder, names = CHAINS[chain]
    rng, batches = (
        np.random.default_rng(split),
        [dict(np.load(data / folder / f"{name}.npz")) for name in names.split()],
    )

    def rows(batch: dict[str, Array], is_wanted: Array) -> tuple[Array, Array]:
        chosen = rng.permutation(np.flatnonzero(is_wanted))[:most_rows]
        return batch["X"][chosen].astype(np.float32), batch["y"][chosen]

    classes = rng.permutation(np.unique(batches[0]["y"]))
    known = classes[: round(len(classes[:_MOST_CLASSES]) * (1 / 2, 2 / 3)[split % 2])]
    source = rows(batches[0], np.isin(batches[0]["y"], known))
    for batch in batches[1:]:
        yield Task(*source, *rows(batch, ~np.isin(batch["y"], classes[_MOST_CLASSES:])))


def adapted(source: Any, task: Task, n_labels: int, name_new: bool) -> tuple[osda.Model, Array]:
    """The model, and the rows that were labelled for it."""
    model = osda.adapt(source, task.X_target)
    if not n_labels:
        return model, np.zeros(0, dtype=int)
    asked = model.method.suggest(task.X_target, n_labels)
    names = np.char.add("new: ", task.truth) if name_new else "unknown"
    labels = pd.DataFrame({"id": asked, "label": np.where(task.is_new, names, task.truth)[asked]})
    return osda.adapt(source, task.X_target, target_labels=labels), asked


def scores(chain: list[Task], n_labels: int, name_new: bool) -> Iterator[dict[str, float]]:
    source = chain[0].X, chain[0].y
    carried = adapted(source, chain[0], n_labels, name_new)[0]
    for task in chain[1:]:
        (afresh, asked), (carried, also_asked) = (adapted(each, task, n_labels, name_new) for each in (source, carried))
        rows = np.setdiff1d(np.arange(len(task.truth)), [*asked, *also_asked])
        judge = Task(task.X, task.truth, task.X_target, task.truth) if name_new else task
        answers = {"afresh": afresh.predict(task.X_target), "carried": carried.predict(task.X_target)}
        yield {way: judge.hos(table["label"], rows) for way, table in answers.items()}


def main() -> None:
    parser = parser_for(__doc__, CHAINS)
    parser.add_argument("--splits", type=int, default=6)
    parser.add_argument("--labels", type=int, nargs="+", default=[0, 20])
    parser.add_argument("--rows", type=int, default=800, help="the most rows of a batch")
    parser.add_argument("--name-new", action="store_true")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", osda.OsdaWarning)
    print(f"{'':14}labels  afresh  carried  splits won")
    for name in arguments.figures:
        chains = [list(tasks(arguments.data, name, split, arguments.rows)) for split in range(arguments.splits)]
        for n_labels in arguments.labels:
            table = pd.DataFrame(pd.DataFrame(scores(each, n_labels, arguments.name_new)).mean() for each in chains)
            (afresh, carried), n_won = table.mean(), (table["carried"] > table["afresh"]).sum()
            print(f"{name:14}{n_labels:6}{afresh:8.1f}{carried:9.1f}{n_won:7} of {len(table)}", flush=True)


if __name__ == "__main__":
    main()
