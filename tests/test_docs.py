"""The manual's examples work, its links lead somewhere, and it leaves no command out."""

import json
import re
import shlex
import shutil
import subprocess

import click
import pytest

from bot.backlog.entry import Entry
from bot.cli.main import COMMANDS, autodev
from bot.forge.wording.comments import COMMANDS as SLASH_COMMANDS
from tests.rigs.bot import Bot, environment
from tests.rigs.checkout import ROOT
from tests.rigs.repo import MAINTAINER, Repo, write
from tests.rigs.sample import CONFIG, TEST, adds, answers, check

PAGES = {path: path.read_text(encoding="utf-8") for path in [*ROOT.glob("*.md"), *sorted(ROOT.glob("docs/*.md"))]}


def blocks(language, pages=PAGES):
    return [(page, text) for page in pages for text in re.findall(rf"(?s)```{language}\n(.*?)```", PAGES[page])]


def named(value):
    return getattr(value, "name", "")


@pytest.mark.parametrize(("page", "text"), blocks("yaml"), ids=named)
def test_each_config_and_graph_validates(tmp_path, page, text):
    name = "example.yaml" if re.search(r"(?m)^nodes:", text) else CONFIG
    write(tmp_path, {CONFIG: "lanes: {default: {adapter: codex}}", name: text})
    assert Bot(tmp_path)("validate", name).code == 0


@pytest.mark.parametrize(("page", "text"), blocks("json", [ROOT / "docs/backlog.md"]), ids=named)
def test_each_backlog_validates(tmp_path, page, text):
    write(tmp_path, {"seeds.json": text})
    assert "a valid backlog" in Bot(tmp_path)("validate", "seeds.json")


def test_each_command_line_is_one_that_autodev_takes(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "graphs", tmp_path / "graphs")
    write(tmp_path, {"graphs/release.yaml": ""})
    monkeypatch.chdir(tmp_path)
    lines = [line for _, text in blocks("sh") for line in re.findall(r"(?m)(?:^| )autodev (.*)", text)]
    assert len(lines) > 15
    for line in lines:
        name, *words = shlex.split(line, comments=True)
        autodev.get_command(click.Context(autodev), name).make_context(name, words)


@pytest.mark.real
def test_the_walk_without_github_ends_in_a_merge(tmp_path):
    """As it is written, but with a script for the model, and a test command that needs nothing installed."""
    (walk,) = [text for _, text in blocks("sh") if "--local" in text]
    (script := tmp_path / "script.json").write_text(json.dumps({"nodes": answers(implement=[adds("slugify")])}))
    repo = Repo.create(tmp_path / "repo", {"one.py": "def one():\n    return 1\n", "test_one.py": check("one", 1)})
    walk = walk.replace("autodev run", f"autodev run --fake {script}")
    walk = walk.replace("--model MODEL", f"--model MODEL --test '{TEST}'; sed -i /^setup:/d {CONFIG}")
    subprocess.run(["sh", "-ec", walk], cwd=repo.path, env=environment(**MAINTAINER), check=True)
    assert "return 2" in repo.read("slugify.py")


def test_every_command_and_option_is_documented():
    page = PAGES[ROOT / "docs/commands.md"]
    for name in COMMANDS:
        rows = "".join(re.findall(rf"(?m)^\| `autodev {name}\b.*", page))
        assert rows, name
        options = [each.opts[-1] for each in autodev.get_command(click.Context(autodev), name).params]
        assert [
            each for each in options if each.startswith("--") and each not in rows + page.partition("\n\nCommands")[2]
        ] == []


def test_every_backlog_field_and_comment_command_is_documented():
    keys = [field.alias for field in Entry.model_fields.values()]
    assert [key for key in keys if f"| `{key}` |" not in PAGES[ROOT / "docs/backlog.md"]] == []
    verbs = set(re.findall(r"/autodev (\w+)", SLASH_COMMANDS))
    assert {verb for verb in verbs if f"| `/autodev {verb}" not in PAGES[ROOT / "docs/reviewing.md"]} == set()


def test_every_link_leads_somewhere():
    for page, text in PAGES.items():
        for path, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", text):
            target = (page.parent / path).resolve() if path else page
            assert target.exists(), f"{page.name}: {path}"
            headings = re.findall(r"(?m)^#+ (.*)", PAGES.get(target, ""))
            anchors = [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
            assert anchor in ("", *anchors), f"{page.name}: {path}#{anchor}"
