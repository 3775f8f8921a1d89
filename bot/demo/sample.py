"""Makes the sample repository."""

import json
from pathlib import Path
from typing import Any

import yaml

from bot.backlog.entry import REQUIREMENTS_PATH, SEEDS_PATH
from bot.config.model import CONFIG_PATH
from bot.git.command import Git
from bot.git.repository import Repository

ANSWERS = Path(__file__).with_name("answers.yaml")
FIRST, DOCS_ONLY = "parse-duration", "usage"


def make_sample(folder: Path, lane: dict[str, str] | None, *, whole: bool) -> None:
    """With `whole`, its backlog has work for every column of the board."""
    sample: dict[str, Any] = yaml.safe_load(Path(__file__).with_name("sample.yaml").read_bytes())
    requirements = [{**entry, "status": "queued"} for entry in sample["requirements"][: None if whole else 1]]
    config = sample["config"] | ({"lanes": {"default": lane}} if lane else {})
    files = {
        **sample["files"],
        ".gitignore": "__pycache__/\n",
        CONFIG_PATH: yaml.safe_dump(config, sort_keys=False),
        REQUIREMENTS_PATH: json.dumps(requirements, indent=2) + "\n",
        SEEDS_PATH: json.dumps(sample["seeds"] if whole else [], indent=2) + "\n",
    }
    Git(folder).run("init", "--quiet", "--initial-branch=main")
    repo = Repository(folder)
    tree = repo.with_files(repo.isolated.text("mktree"), {path: text.encode() for path, text in files.items()})
    repo.git.run("reset", "--quiet", "--hard", repo.commit(tree, [], "Start the timer library"))
