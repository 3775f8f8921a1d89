"""The bot's side of a review: its replies to each point, its answers to questions, and its report of a fix."""

from collections.abc import Sequence

from bot.engine.result import Result
from bot.forge.markup import BODY_LIMIT, code, escape_line, fit
from bot.forge.wording.comments import PART_LIMIT, prose
from bot.forge.wording.description import Description, cautions, proof_table, read_first
from bot.text import bullets, paragraphs, plural, section

NO_QUESTION = "Write the question after the command, as in `/autodev ask Why is this 2?`"
FIX_NEEDS_A_PULL = "This command is for a pull request with code. To have an issue worked on, give it the label."
FROM_A_FORK = (
    "This pull request comes from a fork, and autodev works only on branches of this repository. "
    "Push it to a branch here, and open a pull request from that."
)
NO_TEST_COMMAND = "A fix has to be proved, and no test command is set. Add `test:` to .github/autodev.yml."
GOES_BACK = "🔧 The change goes back to the implementer, with everything that maintainers have said here."
RULES_TITLE = "Add a standing rule to AGENTS.md"
_NO_REPLY = "_The agent gave no reply to this point. Check whether it was dealt with._"
_NO_CHANGE = "No file changed."
_REPLY_LIMIT = 1_000  # characters, so that forty replies fit in one comment


def rules_as_requirement(rules: Sequence[str]) -> str:
    return paragraphs("Add this to AGENTS.md where it fits, and change nothing else:", bullets(rules))


def rules_offer(rules: Sequence[str], link: str) -> str:
    offer = f"To put it in `AGENTS.md` too, [open this issue]({link})."
    return paragraphs("📌 Later runs will be given this as a standing rule:", bullets(map(escape_line, rules)), offer)


def not_a_work_branch(branch: str) -> str:
    return f"autodev adds no commits to {branch}. Make a branch for the change, and open a pull request from that."


def fix_started(run_id: str, branch: str) -> str:
    return (
        f"🔧 Started {code(run_id)}. It adds a proved commit to {code(branch)}. "
        "Your commits stay as they are, and merging is up to you."
    )


def changes(old: str, new: str, link: str) -> str:
    if old == new:
        return _NO_CHANGE
    return f"[See what changed]({link})." if link else f"To see what changed: `git diff {old[:10]} {new[:10]}`"


def in_thread(reply: str, what_changed: str) -> str:
    return paragraphs(prose(reply) or _NO_REPLY, f"<sub>{what_changed}</sub>")


def reworked(what_changed: str, points: Sequence[tuple[str, str, str]], *, in_threads: int, report: str) -> str:
    """Each point is who made it, its words, and the agent's reply."""
    replies = [
        paragraphs(f"> **{escape_line(by)}:** {escape_line(quote)}", prose(reply, _REPLY_LIMIT) or _NO_REPLY)
        for by, quote, reply in points
    ]
    threads = f"See also the replies in {plural(in_threads, 'thread')} on the code." if in_threads else ""
    done = "🔧 **Fixed and proved.**" if report else "🔁 **Reworked after your review.**"
    opening = "💬 **Nothing was changed.**" if what_changed == _NO_CHANGE else f"{done} {what_changed}"
    return fit(paragraphs(opening, report, *replies, threads), BODY_LIMIT)


def fix_report(change: Description) -> str:
    return paragraphs(read_first(change), section("### Summary", prose(change.summary)), proof_table(change.proof))


def answer(result: Result | None, failure: str, question: str, url: str) -> str:
    """`question` is quoted where no thread shows what is being answered."""
    if result:
        text = paragraphs(prose(result.summary, 3 * PART_LIMIT), cautions([("agent", result)]))
    else:
        text = f"⚠️ **This could not be answered.** {fit(escape_line(failure), PART_LIMIT)} Ask again to retry."
    to = f" to [this question]({url})" if question and url else ""
    footer = f"<sub>An agent's answer{to}. Nothing was changed. To have something changed, request changes.</sub>"
    return paragraphs(question and f"> {escape_line(question)}", text, footer if result else "")
