"""Cuts a run's diff into files and numbered lines, so that the page can put comments and findings beside them."""

import re
from typing import Any

from bot.engine.result import Checkpoint
from bot.loop.project import Project

MAX_DIFF_CHARS = 500_000
_HUNK = re.compile(r"@@ -(\d+)(?:,\d+)? \+(\d+)")


def run_diff(project: Project, checkpoint: Checkpoint | None) -> dict[str, Any]:
    if not (project.repo and checkpoint and checkpoint.has_changes):
        return {"files": [], "cut": False, "in_repository": bool(project.repo)}
    project.forge.fetch(checkpoint.commit, checkpoint.base)
    text = project.repo.diff(checkpoint.base, checkpoint.commit)
    return {"files": files_of(text[:MAX_DIFF_CHARS]), "cut": len(text) > MAX_DIFF_CHARS, "in_repository": True}


def files_of(diff: str) -> list[dict[str, Any]]:
    """A line is `[text, old number, new number]`, with None for a side that lacks it."""
    files: list[dict[str, Any]] = []
    old = new = 0
    for line in diff.split("\n")[:-1]:
        if line.startswith("diff --git "):
            names = line.removeprefix("diff --git ")  # the two halves are alike, unless a later line says otherwise
            files.append({"path": _unquoted(names[len(names) // 2 + 1 :]).removeprefix("b/"), "about": [], "lines": []})
        elif hunk := _HUNK.match(line):
            old, new = int(hunk[1]), int(hunk[2])
            files[-1]["lines"].append([line, None, None])
        elif files[-1]["lines"]:
            in_old, in_new = line[:1] in " -", line[:1] in " +"
            files[-1]["lines"].append([line, old if in_old else None, new if in_new else None])
            old, new = old + in_old, new + in_new
        elif line.startswith("rename to "):
            files[-1]["path"] = _unquoted(line.removeprefix("rename to "))
        elif not line.startswith(("index ", "--- ", "+++ ")):
            files[-1]["about"].append(line)
    return files


def _unquoted(name: str) -> str:
    """Git puts an unusual name in quotes, with C's escapes."""
    if not re.fullmatch(r'"(?:[^"\\]|\\.)*"', name):
        return name
    return name[1:-1].encode().decode("unicode_escape").encode("latin-1").decode(errors="replace")
