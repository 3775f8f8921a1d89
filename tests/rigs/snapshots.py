"""Compares what the bot says with the files in tests/snapshots. `UPDATE_SNAPSHOTS=1 pytest` writes them again."""

import os
import re
from pathlib import Path

FOLDER = Path(__file__).parents[1] / "snapshots"
_VARYING = {
    r"127\.0\.0\.1:\d+": "github.example",
    r"(?<=autodev:answer:)\S+": "KEY",
    r"\b[0-9a-f]{40}\b": "COMMIT",
    r"\b\d{10,13}\b": "ID",
    r"\b[0-9a-f]{10}\b": "ID",
}


def assert_snapshot(name, texts):
    """`texts` maps a caption to a text. What differs from run to run is masked."""
    page = "\n\n".join(f"======== {caption} ========\n\n{text.strip()}" for caption, text in texts.items()) + "\n"
    for pattern, mask in _VARYING.items():
        page = re.sub(pattern, mask, page)
    file = FOLDER / f"{name}.txt"
    if os.environ.get("UPDATE_SNAPSHOTS"):
        file.write_text(page, encoding="utf-8")
    assert page == file.read_text(encoding="utf-8")


def without_proof(text):
    """A story's text without the proof's findings, which have tests of their own."""
    return re.sub(r"(?s)\| Check \| Result.*?(?=### The agent reviewer|\n\n> \*\*|\nSee also|\Z)", "(proof)\n\n", text)
