import json
from pathlib import Path

from osda.cli import options
from osda.cli.output import print_table
from osda.contract import registry

# Asking the classes themselves would import scikit-learn and torch. scripts/method_table.py writes it.
CATALOGUE = Path(__file__).with_name("methods.json")


def methods(as_json: options.Json = False) -> None:
    """List the methods."""
    built_in = {entry["name"]: entry for entry in json.loads(CATALOGUE.read_bytes())}
    described = [built_in.get(name) or registry.describe(name) for name in registry.methods()]
    if as_json:
        print(json.dumps(described, indent=2, default=str))
        return
    rows = [
        (
            entry["name"] + " (default)" * entry["default"],
            ", ".join(entry["reads"]),
            ", ".join(entry["needs"]),
            entry["summary"],
        )
        for entry in described
    ]
    print_table([("method", "reads", "needs", ""), *rows], align="<")
