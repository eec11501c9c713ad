"""The examples of all sets, made in parallel and kept in a folder, and the networks trained on them."""

import argparse
import pickle
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from joblib import Parallel, delayed

from osda.core.arrays import Array
from osda_adapters.graph_anchors.answers import write_weights

from .examples import GENERATED, make_examples
from .training import Recipe, train

_TASKS_A_FILE = 200


class Stage(NamedTuple):
    """The networks that answer with no label, or those that then read labels; and the numbers of their tasks."""

    name: str
    networks: int
    recipe: Recipe
    generated_tasks: int
    tasks_a_set: int
    tasks_a_lone_domain: int


UNLABELLED = Stage("unlabelled", 4, Recipe(), 6000, 280, 120)
LABELLED = Stage("labelled", 2, Recipe(steps=1400, noise=0.1, real_share=0.75), 800, 110, 40)


def family(name: str) -> str:
    """Sets whose names start with the same letters are relatives, such as ``office-surf`` and ``office31``."""
    return re.split(r"[^a-zA-Z]", name)[0]


def sets_in(folder: Path) -> list[Path]:
    return sorted({path.parent for path in folder.glob("*/*.npz")})


@dataclass(frozen=True)
class Corpus:
    """``effort`` scales the numbers of tasks and of training steps."""

    sets: Sequence[Path]
    cache: Path
    seed: int = 0
    effort: float = 1
    jobs: int = 2

    @staticmethod
    def add_options(parser: argparse.ArgumentParser) -> None:
        parser.add_argument("folders", type=Path, nargs="*", help="of sets; with none, only generated data is used")
        parser.add_argument("--seed", type=int, default=0)
        parser.add_argument("--effort", type=float, default=1, help="scales the tasks and the steps, for a trial")
        parser.add_argument("--jobs", type=int, default=2)
        parser.add_argument("--cache", type=Path, help="keeps the examples (5 GB); empty it when the evidence changes")

    @classmethod
    def of(cls, options: argparse.Namespace, scratch: Path) -> "Corpus":
        if empty := [str(folder) for folder in options.folders if not sets_in(folder)]:
            raise SystemExit(f"No set in {', '.join(empty)}. A set is a folder of .npz files with X and y.")
        sets = sorted((path for folder in options.folders for path in sets_in(folder)), key=lambda path: path.name)
        return cls(sets, options.cache or scratch, options.seed, options.effort, options.jobs)

    def files(self, stage: Stage, without: Sequence[str] = ()) -> list[Path]:
        """The files of examples, made if need be, from all sets but those of the families ``without``."""
        counts: dict[Path | None, int] = {None: stage.generated_tasks}
        for folder in self.sets:
            if family(folder.name) not in without:
                counts[folder] = stage.tasks_a_set if len(list(folder.glob("*.npz"))) > 1 else stage.tasks_a_lone_domain
        parts = [
            (folder, range(self._scaled(count))[start : start + _TASKS_A_FILE])
            for folder, count in counts.items()
            for start in range(0, self._scaled(count), _TASKS_A_FILE)
        ]
        self.cache.mkdir(parents=True, exist_ok=True)
        first = self._first_weights() if stage is LABELLED else None
        return list(Parallel(self.jobs, verbose=1)(delayed(self._file)(stage, *part, first) for part in parts))

    def write_weights(self, path: Path, stage: Stage, without: Sequence[str] = ()) -> None:
        files = self.files(stage, without)
        jobs = (delayed(self._network)(files, stage.recipe, number) for number in range(stage.networks))
        write_weights(path, list(Parallel(self.jobs, verbose=1)(jobs)))

    def _first_weights(self) -> Path:
        """For the answers that labels correct. Trained on generated data alone, they err on a set as on a new one."""
        path = self.cache / f"{GENERATED}-only.{self.seed}.{self.effort}.npz"
        if not path.exists():
            replace(self, sets=[]).write_weights(path, UNLABELLED._replace(networks=1, recipe=Recipe(steps=1400)))
        return path

    def _file(self, stage: Stage, folder: Path | None, numbers: range, first_weights: Path | None) -> Path:
        origin = folder.name if folder else GENERATED
        path = self.cache / f"{origin}.{stage.name}.{self.seed}.{numbers.start}-{numbers.stop}.pickle"
        if not path.exists():
            unfinished = path.with_suffix(".part")
            unfinished.write_bytes(pickle.dumps(make_examples(folder, numbers, self.seed, first_weights)))
            unfinished.replace(path)
        return path

    def _network(self, files: list[Path], recipe: Recipe, number: int) -> dict[str, Array]:
        examples = [example for path in files for example in pickle.loads(path.read_bytes())]
        return train(examples, replace(recipe, steps=self._scaled(recipe.steps)), [self.seed, number])

    def _scaled(self, count: int) -> int:
        return max(round(count * self.effort), 1)
