"""Answers to `/autodev` commands. None starts a line with one, so none can be taken for a command."""

from collections.abc import Sequence

from bot.engine.state import Run
from bot.forge.markup import code, fit, inline
from bot.forge.snapshot import Comment
from bot.forge.wording.parts import PART
from bot.journal.markdown import table

MOST_COMMANDS = 10  # in one comment

COMMANDS = (
    table(
        ("Comment", "What it does"),
        [
            ("`/autodev resume [RUN]`", "Goes on with a blocked or paused run"),
            ("`/autodev pause [RUN]`", "Starts no further step"),
            ("`/autodev cancel [RUN]`", "Ends the run and closes its pull request"),
            ("`/autodev note [RUN] TEXT`", "Tells the run's next agent something"),
            ("`/autodev loop on`, `/autodev loop off`", "Lets new runs start, or not"),
            ("`/autodev start`", "On a labelled issue: starts it as it reads now, even if a pull request covers it"),
            ("`/autodev include [LINK]`", "On a run's issue: passes on its author's edits and replies, or one comment"),
        ],
    )
    + "\n\nOn a run's own issue or pull request, leave `RUN` out."
)

NOT_A_MAINTAINER = "🚫 Only people with write access to this repository can give commands, so nothing was done."
NO_RUN_YET = "No run is under way here, and none was resumed. To have one start, comment `/autodev start`."
NOTED_FOR_LATER = "📝 No run is under way here. One that starts will read this."
STARTS = "▶️ This issue is queued, as it reads now."
ON_OR_OFF = "Say `/autodev loop on` or `/autodev loop off`."
NOTHING_TO_INCLUDE = "This works on an issue whose run is under way. To start one, comment `/autodev start`."
WHICH_COMMENT = "Give the link to a comment on this issue: choose Copy link in that comment's menu."
EDITED_SINCE = "That comment was edited after your command. Read it again, then repeat the command."

_DONE = {
    "resume": "▶️ Resumed {}.",
    "pause": "⏸️ Paused {}. Steps under way finish, and `/autodev resume` goes on.",
    "cancel": "🚫 Cancelled {}.",
    "note": "📝 Noted. The next agent of {} will read it.",
    "start": "▶️ {} has started already. It opens its pull request even if a person's covers the issue.",
    "include": "📝 The issue's text and its author's comments, as they read when you said so, go to {}.",
}


def reply(comment: Comment, answers: Sequence[str]) -> str:
    return "\n\n".join([*answers, f"<sub>In answer to [this comment]({comment.url}).</sub>"])


def done(verb: str, run_id: str) -> str:
    return _DONE[verb].format(code(run_id[:200]))


def not_stopped(run: Run) -> str:
    return f"{code(run.id[:200])} is neither blocked nor paused. {fit(inline(run.reason), PART)}".strip()


def switched(*, on: bool) -> str:
    return "▶️ The loop is on." if on else "⏹️ The loop is off. Started runs finish, and no new one starts."


def refused(reason: str) -> str:
    return f"⚠️ Nothing was done. {fit(inline(reason), PART)}"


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
    return f'This works on an open issue with the label "{label}".'
