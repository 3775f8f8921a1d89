"""A tiny project whose tests take milliseconds, and the answers of agents who add functions to it."""

import json

import yaml

CONFIG, BACKLOG, SEEDS = ".github/autodev.yml", "requirements/requirements.json", "requirements/seeds.json"
TEST = "python -m unittest -q"


def project(*requirements, **config):
    """The files of a repository with these requirements queued."""
    return {
        "one.py": "def one():\n    return 1\n",
        "test_one.py": check("one", 1),
        CONFIG: settings(**config),
        BACKLOG: backlog(*requirements),
    }


def settings(**config):
    return yaml.safe_dump({"test": TEST, **config})


def backlog(*requirements):
    """Each is an entry, or the name of a function to add."""
    entries = [each if isinstance(each, dict) else {"id": each, "title": f"Add {each}()"} for each in requirements]
    return json.dumps(entries, indent=2) + "\n"


def check(name, value):
    return (
        f"import unittest\n\n\nclass Test(unittest.TestCase):\n    def test_{name}(self):\n"
        f"        from {name} import {name}\n\n        self.assertEqual({name}(), {value!r})\n"
    )


def adds(name, value=2, returns=None, **files):
    """An implementer's answer. With `returns`, the function is wrong and its test fails."""
    code = f"def {name}():\n    return {value if returns is None else returns!r}\n"
    return {
        "summary": f"Added {name}().",
        "files": {f"{name}.py": code, f"test_{name}.py": check(name, value), **files},
    }


def answers(*names, **nodes):
    """Agents who plan, add each named function in the run of that name, and pass every review."""
    usual = {"plan": [{"summary": "Add it, with a test."}], "review": [{"outcome": "pass", "summary": "Sound."}]}
    return usual | {f"{name}/implement": [adds(name)] for name in names} | nodes


def forbids(name):
    """A test that passes only as long as a module of this name does not exist."""
    return (
        "import os, unittest\n\n\nclass Test(unittest.TestCase):\n    def test_alone(self):\n"
        f"        self.assertFalse(os.path.exists('{name}.py'))\n"
    )
