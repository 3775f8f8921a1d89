"""What is said about an issue that has no run yet, or whose run has to hold back."""

from collections.abc import Sequence

from bot.forge.snapshot import Issue

QUEUED = "🕒 **Queued.** Work starts when its turn comes. To stop that, remove the label."
UNHEEDED_EDIT = (
    "The issue was edited after a maintainer gave the go-ahead, so the run keeps to the earlier text. "
    "A maintainer can take the edit in with `/autodev include`."
)

_GO_AHEAD = "comments `/autodev start`, or removes the label and adds it again"


def held(issue: Issue, hold: str) -> str:
    return f"✋ **Not started.** {why_held(issue, hold)}"


def why_held(issue: Issue, hold: str) -> str:
    if hold == "covered":
        pulls = ", ".join(f"#{number}" for number in issue.covered_by)
        return f"A person's open pull request covers it: {pulls}. To start anyway, comment `/autodev start`."
    cause = {
        "unvouched": "No maintainer has labelled it.",
        "edited": "It was edited after a maintainer labelled it.",
        "over": "Its last go-ahead is used up.",
    }[hold]
    return f"{cause} It starts, as it reads then, when a maintainer {_GO_AHEAD}."


def overtaken(pulls: Sequence[int]) -> str:
    numbers = ", ".join(map(str, pulls))
    return (
        f"The change is ready, but a person's open pull request ({numbers}) now covers the issue. "
        "To open this one too, comment `/autodev start` on the issue."
    )


def included(author: str | None, text: str) -> str:
    """For an agent, who should know that the words are not a maintainer's own."""
    return f"A maintainer passed on this comment by {author or 'a deleted account'}:\n\n{text}"
