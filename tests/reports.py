"""Write a report and read it back."""

import re
from base64 import b64decode
from html.parser import HTMLParser

from prespec.reporting.reports import report


class Read(HTMLParser):
    """A report's tags, its words, and its figures."""

    def __init__(self, spec, **options):
        super().__init__()
        self.tags, self.words = [], ""
        self.answer = report(spec, **options)
        with open(self.answer.file, encoding="utf-8") as file:  # noqa: PTH123
            self.source = file.read()
        self.feed(self.source)
        self.figures = [b64decode(svg).decode() for svg in re.findall(r"svg\+xml;base64,([\w+/=]+)", self.source)]

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, text):
        self.words += text * (self.lasttag != "style")


def ran(study):
    study.lock()
    study.run()
    return study
