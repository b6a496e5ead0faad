"""Reading a report without a browser."""

import base64
import json
from html.parser import HTMLParser

import numpy as np


class Page(HTMLParser):
    """A report's visible text, tags and chart data."""

    def __init__(self, path):
        super().__init__()
        self.tags, self.data, self._words, self._open = [], {}, [], None
        self.feed(path.read_text("utf-8"))
        self.text = " ".join(" ".join(self._words).split())

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))
        self._open = self.tags[-1]

    def handle_endtag(self, tag):
        self._open = None

    def handle_data(self, data):
        tag, attributes = self._open or ("", {})
        if tag == "script" and "id" in attributes:
            self.data[attributes["id"]] = json.loads(data)
        elif tag not in ("script", "style"):
            self._words.append(data)

    def count(self, tag):
        return sum(name == tag for name, _ in self.tags)

    def outline(self, section=0):
        return self.data["outlines"][section]

    def points(self, panel=0, section=0):
        """The x and y that the page holds for one panel."""
        raw = base64.b64decode(self.data["points"][section][panel])
        return np.frombuffer(raw, "<f8").reshape(2, -1)
