"""Run shipped configs in turn. One whose data is absent is reported, and the others still run.

Usage: python scripts/run_benchmarks.py [CONFIG...] --data DATA [--jobs N]
"""

import argparse
import sys
from pathlib import Path

import osda

CONFIGS = Path(__file__).parents[1] / "configs"


def main(arguments: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("configs", nargs="*", default=sorted(path.stem for path in CONFIGS.glob("*.yaml")))
    parser.add_argument("--data", type=Path, help="by default, OSDA_DATA")
    parser.add_argument("--out", type=Path, default=Path("results"))
    parser.add_argument("--jobs", type=int, default=1)
    given, exit_code = parser.parse_args(arguments), 0
    for name in given.configs:
        try:
            results = osda.benchmark(CONFIGS / f"{name}.yaml", data=given.data, out=given.out / name, jobs=given.jobs)
        except osda.InputError as error:
            print(f"{name}: {error}", file=sys.stderr)
            exit_code = 2
        else:
            print(f"{name}\n{results.table().to_string(index=False)}\n", flush=True)
    return exit_code


if __name__ == "__main__":
    sys.exit(main())
