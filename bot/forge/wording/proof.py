"""The parts of a proof that follow its table, in a pull request and in a job's summary."""

from bot.forge.markup import code, escape_line, strip_invisible
from bot.forge.snapshot import Annotation
from bot.proof.model import Criterion, Lines, Proof
from bot.text import bullets, paragraphs, section, some

UNPINNED = "No test notices if these lines break"
_SHOWN = 20


def unpinned_section(proof: Proof) -> str:
    untried = some([code(lines.place) for lines in proof.untried], 10)
    return paragraphs(
        section(f"### {UNPINNED}", bullets(map(_lines, proof.unpinned), _SHOWN)),
        untried and f"Not tried, so not known to be pinned: {untried}.",
    )


def annotations(proof: Proof) -> list[Annotation]:
    return [Annotation(one.path, one.line, one.end, strip_invisible(one.detail)) for one in proof.unpinned]


def _lines(lines: Lines) -> str:
    return f"{code(lines.place)}: {escape_line(lines.detail)}"


def with_its_tests(criterion: Criterion) -> str:
    tests = [f"{code(test.name)}: {escape_line(test.seen)}" for test in criterion.tests] or ["⚠️ no test"]
    return "\n  - ".join([escape_line(criterion.text), *tests])
