"""The page that Actions shows for a job: where each run stands, with its graph."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from bot.engine.state import Run
from bot.forge.markup import code, escape_line, fit
from bot.forge.wording.comments import PART_LIMIT, headline, spend
from bot.journal.ledger.mermaid import diagram
from bot.journal.markdown import fenced
from bot.loop.project import Project
from bot.loop.run_state import title_of
from bot.text import bullets

LIMIT = 1 << 20  # bytes; GitHub drops a longer summary whole


def write_summary(project: Project, runs: Iterable[Run], remarks: Sequence[str] = ()) -> None:
    if not (path := project.environ.get("GITHUB_STEP_SUMMARY")):
        return
    parts = [
        bullets(fit(escape_line(remark), PART_LIMIT) for remark in remarks[:50]),
        *(_section(project, run) for run in runs),
    ]
    sections = [f"{part}\n\n".encode(errors="replace") for part in parts if part] or [b"Nothing was due.\n"]
    room = LIMIT
    with Path(path).open("ab") as file:
        file.writelines(section for section in sections if (room := room - len(section)) > 0)


def _section(project: Project, run: Run) -> str:
    return "\n\n".join(
        [
            f"## {code(run.id[:200])} {escape_line(title_of(run)[:200])}",
            headline(run),
            f"{spend(run.usage)} · [ledger]({project.links.ledger(run.id)})",
            fenced(diagram(run.graph, run), "mermaid"),
        ]
    )
