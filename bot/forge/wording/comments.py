"""The bot's comments: a run's status, an issue's, an agent's question, and the answers to commands.

No line starts with `/autodev`, so that none can be taken for a command.
"""

from collections.abc import Sequence

from bot.engine.result import Result, Usage
from bot.engine.state import QUESTION, Run
from bot.errors import HELD, OUTSIDE_CAUSES
from bot.forge.markup import code, escape_line, escape_markdown, fit
from bot.forge.snapshot import Comment, Issue
from bot.journal.markdown import table
from bot.text import bullets

NEEDS_NO_CHANGE = "needs_no_change"  # the code of a block whose reason is the agent's explanation
PART_LIMIT = 6_000  # so that no one part can crowd the proof out of a pull request


def slash(words: str) -> str:
    """One of our own commands, to copy. `code` alone would defuse its slash, and the copy would do nothing."""
    return code(f"autodev {words}").replace("autodev", "/autodev", 1)


def prose(markdown: str, limit: int = PART_LIMIT, top_heading: int = 4) -> str:
    """An agent's or a user's Markdown, rendered so that nothing in it acts."""
    from bot.forge.safe_markdown import safe_markdown  # the parser is slow to import, and an idle tick needs none

    return safe_markdown(markdown, limit, top_heading)


def spend(usage: Usage) -> str:
    return f"{usage.tokens:,} tokens" + (f" · ${usage.usd:.2f}" if usage.usd else "")


NO_JOB_YET = "It waits for a free job (`parallel`) or for the day's budget (`budgets.day`)."


def status(run: Run, warnings: Sequence[str], links: Sequence[str], ledger: str, *, of_issue: bool) -> str:
    lines = [headline(run), *(f"> [!WARNING]\n> {fit(escape_line(warning), PART_LIMIT)}" for warning in warnings)]
    if run.code == NEEDS_NO_CHANGE and of_issue and not run.ended:
        lines.append("If you agree, close the issue. If not, say what is missing, and comment `/autodev resume`.")
    elif run.code == QUESTION and not run.ended:
        lines.append(f"Answer with {slash('note YOUR ANSWER')}, or comment {slash('resume')} to let the agent decide.")
    elif run.status == "blocked":
        lines += [evidence(run), recovery(run)]
    if run.status == "cancelled":
        afresh = " To start afresh, comment `/autodev start` on the issue while it is open and labelled."
        lines.append("To take it up again with its work, comment `/autodev resume`." + afresh * of_issue)
    lines += [f"Pull request: {link}" for link in links]
    lines.append(f"<sub>autodev run {code(run.id[:200])} · {spend(run.usage)} · [ledger]({ledger})</sub>")
    return fit("\n\n".join(filter(None, lines)))


def answered(run_id: str, ledger: str) -> str:
    return f"✅ **Answered.** See the [ledger]({ledger}) of {code(run_id[:200])} for what followed."


def headline(run: Run) -> str:
    reason = fit(escape_markdown(run.reason or ""), PART_LIMIT)
    if run.paused and not run.ended:
        return "⏸️ **Paused.** Comment `/autodev resume` to go on."
    if run.code == NEEDS_NO_CHANGE and not run.ended:
        explanation = run.culprit.reason if run.culprit else run.reason
        return f"💬 **The agent found nothing to change.** It says:\n\n{prose(explanation)}"
    if run.code == QUESTION and not run.ended:
        return "❓ **Waiting for your answer** to the agent's question."
    return {
        "running": f"⚙️ **Working.** {'' if run.lease else NO_JOB_YET}",
        "waiting": f"⏳ **Waiting.** {reason}",
        "blocked": f"🛑 **Blocked.** {reason}",
        "done": f"✅ **Done.** {reason}",
        "cancelled": f"🚫 **Cancelled.** {reason}",
    }[run.status].strip()


def recovery(run: Run, *, named: bool = False) -> str:
    """Away from the run's own issue or pull request, a command has to name it."""

    def command(verb: str, rest: str = "") -> str:
        return slash(f"{verb} {run.id if named else ''} {rest}")

    if run.code == NEEDS_NO_CHANGE:
        otherwise = f"say what is missing with {command('note', 'TEXT')}, and comment {command('resume')}"
        return f"If you agree, comment {command('cancel')}. If not, {otherwise}."
    if run.dead_end:
        return f"Resuming would meet the same block. To give up, comment {command('cancel')}."
    if list(run.blocks) == [HELD]:
        return f"It goes on by itself once that has changed. To give up, comment {command('cancel')}."
    if OUTSIDE_CAUSES.issuperset(run.blocks) and run.code != "http_failed":
        choices = f"{command('resume')} tries now, and {command('cancel')} gives up."
        return f"It goes on by itself once that has changed. {choices}"
    return (
        f"To go on, put that right and comment {command('resume')}. "
        f"{command('note', 'TEXT')} tells its agents something first, and {command('cancel')} gives up."
    )


def recent_failures(run: Run) -> list[tuple[str, Result]]:
    """The latest, each with its node."""
    results = [(step.path, step.result) for step in run.steps.values() if step.result]
    return [(path, result) for path, result in results if result.outcome in ("fail", "needs_revision", "reject")][-8:]


def evidence(run: Run) -> str:
    lines = [
        f"{code(path)} {result.outcome}: {fit(escape_line(result.summary), 600)}"
        for path, result in recent_failures(run)
    ]
    return f"**What led here**\n\n{bullets(lines)}" if lines else ""


QUEUED = "🕒 **Queued.** Work starts when its turn comes. To stop that, remove the label."
EDIT_NOT_TAKEN = (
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
        "over": "This issue has already had a run.",
    }[hold]
    return f"{cause} It starts, as it reads then, when a maintainer {_GO_AHEAD}."


def overtaken(pulls: Sequence[int]) -> str:
    numbers = ", ".join(map(str, pulls))
    return (
        f"The change is ready, but a person's open pull request (number {numbers}) now covers the issue. "
        "To open this one too, comment `/autodev start` on the issue."
    )


PASSED_ON = "A maintainer passed on this comment"


def included(author: str | None, text: str) -> str:
    """For an agent, who should know that the words are not a maintainer's own."""
    return f"{PASSED_ON} by {author or 'a deleted account'}:\n\n{text}"


def question_on_issue(question: str) -> str:
    return _asked("", question, "A maintainer's next comment here is the answer.")


def question_on_dashboard(question: str, run_id: str, title: str) -> str:
    how = f"Answer with a comment: {slash(f'note {run_id[:200]} YOUR ANSWER')}"
    return _asked(f" about {escape_line(title[:200])}", question, how)


def _asked(about: str, question: str, how: str) -> str:
    return f"❓ **A question{about}**\n\n{fit(escape_markdown(question), PART_LIMIT)}\n\n{how}"


MAX_COMMANDS = 10  # in one comment

COMMANDS = (
    table(
        ("Comment", "What it does"),
        [
            ("`/autodev ask QUESTION`", "On a pull request or an issue: gets an answer, and changes nothing"),
            ("`/autodev fix [TEXT]`", "On a pull request, also your own: repairs it with a proved commit"),
            ("`/autodev resume [RUN]`", "Goes on with a blocked or paused run"),
            ("`/autodev merge [RUN]`", "Lands an approved change on its latest proof, and proves what landed"),
            ("`/autodev pause [RUN]`", "Starts no further step"),
            ("`/autodev cancel [RUN]`", "Ends the run and closes its pull request"),
            ("`/autodev note [RUN] TEXT`", "Tells the run's agents something, or answers their question"),
            ("`/autodev loop on`, `/autodev loop off`", "Lets new runs start, or not"),
            ("`/autodev start`", "On a labelled issue: starts it as it reads now, even if a pull request covers it"),
            (
                "`/autodev include [LINK]`",
                "Passes one comment on to the run. With no link, an issue's edits and replies",
            ),
        ],
    )
    + "\n\nOn a run's own issue or pull request, leave `RUN` out."
)

NOT_A_MAINTAINER = "🚫 Only people with write access to this repository can give commands, so nothing was done."
NO_RUN_YET = "No run is under way here, and none was resumed. To have one start, comment `/autodev start`."
NOTED_FOR_LATER = "📝 No run is under way here. One that starts will read this."
STARTS = "▶️ This issue is queued, as it reads now."
ON_OR_OFF = "Say `/autodev loop on` or `/autodev loop off`."
NOTHING_TO_INCLUDE = "This command is for an issue whose run is under way. To start one, comment `/autodev start`."
WHICH_COMMENT = "Give the link to a comment on this page: choose Copy link in that comment's menu."
EDITED_SINCE = "That comment was edited after your command. Read it again, then repeat the command."

_DONE = {
    "resume": "▶️ Resumed {}.",
    "merge": "✅ {} lands on its latest proof, once the gate allows it. What lands is proved afterwards.",
    "pause": "⏸️ Paused {}. Steps under way finish, and `/autodev resume` goes on.",
    "cancel": "🚫 Cancelled {}.",
    "note": "📝 Noted. The agents of {} will read it.",
    "start": "▶️ {} has started already. It opens its pull request even if a person's covers the issue.",
    "include": "📝 The issue's text and its author's comments, as they read when you said so, go to {}.",
}


def reply(comment: Comment, answers: Sequence[str]) -> str:
    return "\n\n".join([*answers, f"<sub>In answer to [this comment]({comment.url}).</sub>"])


def done(verb: str, run_id: str) -> str:
    return _DONE[verb].format(code(run_id[:200]))


def not_stopped(run: Run) -> str:
    return f"{code(run.id[:200])} is neither blocked nor paused. {fit(escape_line(run.reason), PART_LIMIT)}".strip()


def switched(*, on: bool) -> str:
    return "▶️ The loop is on." if on else "⏹️ The loop is off. Started runs finish, and no new one starts."


def refused(reason: str) -> str:
    return f"⚠️ Nothing was done. {fit(escape_line(reason), PART_LIMIT)}"


def unknown(verb: str) -> str:
    if verb in ("decide", "approve", "reject", "merge"):
        return refused(
            "A decision is a review of one exact commit, so a comment cannot give it. On the pull request, choose "
            "Approve or Request changes, or start a review with `/autodev decide OUTCOME`."
        )
    return COMMANDS if verb in ("", "help") else f"⚠️ There is no command {code(verb[:50])}.\n\n{COMMANDS}"


def which_run(verb: str) -> str:
    example = f"`/autodev {verb} RUN{' TEXT' if verb == 'note' else ''}`"
    return f"No unfinished run belongs here, and none is named. Say {example}, with an id from the dashboard."


def no_such_run(name: str) -> str:
    return f'There is no unfinished run "{name[:200]}". See the dashboard. On a run\'s own page, give no id.'


def needs_label(label: str) -> str:
    return f'This command is for an open issue with the label "{label}".'
