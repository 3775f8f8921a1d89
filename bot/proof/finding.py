"""What one part of the proof concludes."""

from dataclasses import dataclass

from bot.proof.model import Row
from bot.proof.results import Case, Observation
from bot.proof.wording import tail


@dataclass(frozen=True)
class Finding:
    row: Row
    feedback: str = ""
    notices: tuple[str, ...] = ()


def described(case: Case) -> str:
    what = f"{case.id} could not be loaded" if case.outcome == "unloaded" else case.id
    return f"{what}: {' '.join(case.detail.split())}" if case.detail else what


def with_output(text: str, run: Observation) -> str:
    return f"{text}\n\nThe end of the output:\n{tail(run.output.strip())}" if run.output.strip() else text
