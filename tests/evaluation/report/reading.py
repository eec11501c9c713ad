"""A report as a tree to make assertions on."""

from html.parser import HTMLParser
from xml.etree.ElementTree import TreeBuilder


class _Parser(HTMLParser):
    def __init__(self):
        super().__init__()
        self.tree = TreeBuilder()

    def handle_starttag(self, tag, attrs):
        self.tree.start(tag, dict(attrs))
        if tag in ("meta", "link", "img", "input", "br"):
            self.tree.end(tag)

    def handle_endtag(self, tag):
        assert self.tree.end(tag).tag == tag

    def handle_data(self, data):
        self.tree.data(data)


def read_report(run):
    parser = _Parser()
    parser.feed((run / "report.html").read_text(encoding="utf-8").strip())
    return parser.tree.close()


def section(page, name):
    return page.find(f".//section[@id='{name}']")


def text(element):
    return " ".join("".join(element.itertext()).split())


def rows(table):
    return [[text(cell) for cell in row] for row in table.iter("tr")]
