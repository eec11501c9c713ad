"""Write the table of methods in docs/choosing.md from the registry. Usage: python scripts/method_table.py"""

from pathlib import Path

from osda import registry

DOCS = Path(__file__).parents[1] / "docs"
HEADING = "## Every method\n"


def page_of(name: str) -> str:
    """The method's own page or, failing that, the family page whose table has a row for it."""
    pages = sorted((DOCS / "methods").glob("*.md"))
    own = [page for page in pages if page.stem == name]
    page = (own or [page for page in pages if f"\n| `{name}` |" in page.read_text(encoding="utf-8")])[0]
    return page.relative_to(DOCS).as_posix()


def with_table(text: str) -> str:
    lines = [HEADING, "| Method | Class | Reads | Needs | What it does |", "|---|---|---|---|---|"]
    for class_name, name in registry.names_by_class().items():
        entry = registry.describe(name)
        reads, needs = ", ".join(entry["reads"]), ", ".join(entry["needs"])
        lines.append(f"| [`{name}`]({page_of(name)}) | `{class_name}` | {reads} | {needs} | {entry['summary']} |")
    return text.partition(HEADING)[0] + "\n".join(lines) + "\n"


if __name__ == "__main__":
    page = DOCS / "choosing.md"
    page.write_text(with_table(page.read_text(encoding="utf-8")), encoding="utf-8")
