"""An agent's clarifying question, as a comment."""

from bot.forge.markup import fit, inert, inline
from bot.forge.wording.parts import PART, slash


def on_its_issue(question: str) -> str:
    return _asked("", question, "A maintainer's next comment here is the answer.")


def on_the_dashboard(question: str, run_id: str, title: str) -> str:
    how = f"Answer with a comment: {slash(f'note {run_id[:200]} YOUR ANSWER')}"
    return _asked(f" about {inline(title[:200])}", question, how)


def _asked(about: str, question: str, how: str) -> str:
    return f"❓ **A question{about}**\n\n{fit(inert(question), PART)}\n\n{how}"
