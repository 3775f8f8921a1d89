import pytest

from bot.config.model import Config
from bot.git.repository import Repository
from bot.proof.prose import is_prose
from tests.rigs.repo import Repo

CASES = {
    "a guide": ("docs/guide.md", {}, True),
    "the README that a manifest names": ("README.md", {"pyproject.toml": 'readme = "README.md"\n'}, True),
    "a page that another links to": ("docs/guide.md", {"README.md": "[Guide](docs/guide.md)\n"}, True),
    "a prompt among the code": ("shop/prompts/plan.md", {}, False),
    "code among the docs": ("docs/conf.py", {}, False),
    "a test's fixture": ("tests/expected.md", {}, False),
    "compiled in": ("README.md", {"src/lib.rs": '#![doc = include_str!("../README.md")]\n'}, False),
    "doctests": ("docs/guide.rst", {"pyproject.toml": "addopts = '--doctest-glob=*.rst'\n"}, False),
    "a test that walks the folder": ("docs/guide.md", {"tests/test_docs.py": 'PAGES = ROOT / "docs"\n'}, False),
    "a test that globs": ("NEWS.md", {"test_links.py": 'PAGES = glob("**/*.md")\n'}, False),
}


@pytest.mark.parametrize(("path", "files", "prose"), CASES.values(), ids=CASES)
def test_a_document_is_prose_only_if_nothing_reads_it(tmp_path, path, files, prose):
    repo = Repository(Repo.create(tmp_path, {path: "Words.\n", **files}).path)
    assert is_prose(repo, Config(test="pytest"), repo.tree("HEAD"), [path]) is prose
