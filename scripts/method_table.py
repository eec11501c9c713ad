"""Write the lists of methods, for docs/guides/choosing.md and `osda methods`. Usage: python scripts/method_table.py"""

import json
import re
from collections import defaultdict
from pathlib import Path

from osda.cli.methods import CATALOGUE
from osda.contract import registry

DOCS = Path(__file__).parents[1] / "docs"
PAGE = DOCS / "guides" / "choosing.md"
MARKER = "<!-- Written by scripts/method_table.py -->\n"


def page_of(name: str) -> str:
    """The file in docs/methods that has the method in a heading, or among the names that open a list item."""
    entry = re.compile(rf"^(#.*|- (`[\w-]+`(,| and) )*)`{name}`", re.MULTILINE)
    for page in sorted((DOCS / "methods").glob("*.md")):
        if entry.search(page.read_text(encoding="utf-8")):
            return page.name
    raise LookupError(f"No page in docs/methods has a heading or a list item for `{name}`.")


def with_table(text: str) -> str:
    groups = defaultdict(list)
    for name in registry.names_by_class().values():
        entry = registry.describe(name)
        traits = ", ".join(entry["needs"]), ", ".join(entry["reads"]), "yes" if entry["keeps_source_rows"] else "no"
        groups[traits].append(f"[`{name}`](../methods/{page_of(name)})")
    rows = [f"| {', '.join(links)} | {' | '.join(traits)} |" for traits, links in groups.items()]
    lines = [MARKER, "| Methods | Need | Read | Store source rows |", "|---|---|---|---|", *rows]
    return text.partition(MARKER)[0] + "\n".join(lines) + "\n"


def catalogue() -> str:
    entries = (json.dumps(registry.describe(name), default=str) for name in registry.names_by_class().values())
    return "[\n" + ",\n".join(entries) + "\n]\n"


if __name__ == "__main__":
    PAGE.write_text(with_table(PAGE.read_text(encoding="utf-8")), encoding="utf-8")
    CATALOGUE.write_text(catalogue(), encoding="utf-8")
