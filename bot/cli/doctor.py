"""The `doctor` command, which prints the result of each check."""

from collections import Counter

import click

from bot.cli.terminal import here, say
from bot.onboarding.doctor.checks import run_checks
from bot.text import plural

_MARKS = {"ok": ("ok", "green"), "warning": ("warn", "yellow"), "unknown": ("?", "yellow"), "fault": ("FAULT", "red")}
_MARGIN = "\n" + " " * 8


@click.command()
@click.option("--no-sandbox", is_flag=True, help="Run the tests with your own rights.")
def doctor(no_sandbox: bool) -> int:
    """Check the files, the workflows, GitHub's settings, the models, the sandbox and the tests.

    It sends each model one tiny request, and changes nothing on GitHub.
    """
    levels: Counter[str] = Counter()
    for title, findings in run_checks(here(), use_sandbox=not no_sandbox):
        say(title)
        for finding in findings:
            mark, colour = _MARKS[finding.level]
            say(f"  {mark:5} {finding.text}".replace("\n", _MARGIN), colour)
            if finding.fix:
                say(f"        {finding.fix}")
            levels[finding.level] += 1
    faults, warnings = plural(levels["fault"], "fault"), plural(levels["warning"], "warning")
    say(f"\n{faults}, {warnings}, {levels['unknown']} not checked.")
    return int(bool(levels["fault"]))
