"""A small shop in three languages, and the changes to it that hollow.yaml lists."""

import re
from dataclasses import dataclass
from pathlib import Path
from textwrap import indent

import yaml

_MARK = re.compile(r" +(?:#|//) !$", re.MULTILINE)


@dataclass(frozen=True)
class Shop:
    path: str
    source: str
    command: str
    test_path: str
    test_text: str
    first_test: str

    def test(self, name, body):
        text = self.test_text.replace("NAME", name).replace("BODY", indent(body, "    "))
        return {self.test_path.replace("NAME", name): text}

    @property
    def files(self):
        module = {"go.mod": "module example.com/shop\n\ngo 1.21\n"} if self.path.endswith(".go") else {}
        return {self.path: self.source, **self.test("Tax", self.first_test), **module}


SHOPS = {
    "python": Shop(
        "shop.py",
        "RATE = 10\n\n\ndef tax(amount):\n    if amount < 0:\n        raise ValueError('negative')\n"
        "    return amount * RATE // 100\n",
        "python -m pytest -q",
        "test_NAME.py",
        "from unittest import mock\n\nimport pytest\n\nimport shop\n\n\ndef test_NAME():\nBODY\n",
        "assert shop.tax(100) == 10",
    ),
    "node": Shop(
        "shop.js",
        "exports.tax = (amount) => {\n  if (amount < 0) throw new Error('negative');\n"
        "  return Math.floor(amount / 10);\n};\n",
        "node --test",
        "test/NAME.test.js",
        'const test = require("node:test");\nconst assert = require("assert");\nconst shop = require("../shop");\n\n'
        'test("NAME", async () => {\nBODY\n});\n',
        "assert.equal(shop.tax(100), 10);",
    ),
    "go": Shop(
        "shop.go",
        "package shop\n\nfunc Tax(amount int) int {\n\tif amount < 0 {\n\t\treturn 0\n\t}\n\treturn amount / 10\n}\n",
        "go test ./...",
        "NAME_test.go",
        'package shop\n\nimport "testing"\n\nfunc TestNAME(t *testing.T) {\nBODY\n}\n',
        "if Tax(100) != 10 {\n  t.Fail()\n}",
    ),
}


@dataclass(frozen=True)
class Change:
    language: str
    name: str
    adds: str
    test: str
    edits: str = ""
    to: str = ""

    def __str__(self):
        return f"{self.language}: {self.name}"

    @property
    def files(self):
        shop = SHOPS[self.language]
        return {shop.path: _MARK.sub("", self._marked), **shop.test("New", self.test)}

    @property
    def line(self):
        """The line that no test would miss."""
        return self._marked.count("\n", 0, _MARK.search(self._marked).start()) + 1

    @property
    def _marked(self):
        return f"{SHOPS[self.language].source.replace(self.edits, self.to, 1)}\n{self.adds}\n"


def _changes(kind):
    listed = yaml.safe_load(Path(__file__).with_suffix(".yaml").read_text())[kind]
    return [Change(language, name, **parts) for language in listed for name, parts in listed[language].items()]


HOLLOW, WELL_TESTED = _changes("hollow"), _changes("well tested")
