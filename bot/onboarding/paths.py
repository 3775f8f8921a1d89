"""The paths of the files that `init` writes."""

from bot.forge.github.checks import OUR_WORKFLOWS

WORKFLOWS = ".github/workflows"
TICK, WORK, RELAY = (f"{WORKFLOWS}/{name}" for name in OUR_WORKFLOWS)
PROVE = f"{WORKFLOWS}/autodev-prove.yml"
ISSUE_FORM = ".github/ISSUE_TEMPLATE/autodev.yml"
VENDORED = ".github/autodev"  # the bot itself, when Actions cannot fetch it as an action
