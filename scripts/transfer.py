"""Run one transfer task of a shipped config.

Usage: python scripts/transfer.py office31 amazon webcam --method ati --data DATA
"""

import argparse
from pathlib import Path

import osda

CONFIGS = Path(__file__).parents[1] / "configs"


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("config", choices=sorted(path.stem for path in CONFIGS.glob("*.yaml")))
    parser.add_argument("source")
    parser.add_argument("target")
    parser.add_argument("--method", action="append", help="by default, all of the config's")
    parser.add_argument("--data", type=Path, help="by default, OSDA_DATA")
    parser.add_argument("--out", type=Path, default=Path("results"))
    given = parser.parse_args(arguments)
    try:
        results = osda.benchmark(
            CONFIGS / f"{given.config}.yaml",
            data=given.data,
            out=given.out / f"{given.config}-{given.source}-{given.target}",
            methods=given.method,
            tasks=[f"{given.source}>{given.target}"],
        )
    except osda.InputError as error:
        parser.error(str(error))
    print(results.table().to_string(index=False))


if __name__ == "__main__":
    main()
