"""Where on GitHub the state can be read."""

from bot.engine.names import safe_name
from bot.forge.github.address import Address
from bot.journal.state_branch.layout import BRANCH, run_folder


def state_url(address: Address) -> str:
    return f"{address.url}/tree/{BRANCH}"


def ledger_url(address: Address, run_id: str) -> str:
    return f"{state_url(address)}/{run_folder(safe_name(run_id))}"
