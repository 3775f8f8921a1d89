"""Where our files go, and what the workflows call things."""

WORKFLOWS = ".github/workflows"
TICK, WORK, RELAY = (f"{WORKFLOWS}/autodev{suffix}.yml" for suffix in ("", "-work", "-review"))
ISSUE_FORM = ".github/ISSUE_TEMPLATE/autodev.yml"
VENDORED = ".github/autodev"  # the bot itself, when Actions cannot fetch it as an action
