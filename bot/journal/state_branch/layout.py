"""What the state branch holds, and where. A tick downloads only `live/`, however many runs have finished."""

import hashlib
import json
import secrets
from dataclasses import asdict, dataclass

from bot.journal.store import MEMORY

BRANCH = "autodev-state"

LIVE = "live"
RUNS = "runs"

# Inside `live/`:
LOCK = "lock.json"
INDEX = "runs.txt"
STATE = "state"

LOCK_SECONDS = 180.0
LOCK_RENEWAL_SECONDS = 90.0  # an effect on the forge starts only while the lock has this much time left

README = f"""\
# autodev's state

autodev writes this branch. It is as public as the repository. Do not merge it, and exempt it from branch rules.

| Path | Holds |
| --- | --- |
| `{RUNS}/<xx>/<run>/` | Every run's journal and ledger. Press `t` on GitHub and type a run's name to find it. |
| `{MEMORY}/` | What runs have left for later runs. Correct or delete any page. |
| `{LIVE}/{STATE}/` | Unfinished runs' journals, which you repair here, and the files that runs share. |
| `{LIVE}/{INDEX}` | The name of every run. |
| `{LIVE}/{LOCK}` | Which tick is writing, if any. It runs out by itself. |
"""


def run_folder(name: str) -> str:
    """A run's folder, which never moves. Spread over 256 parents, since GitHub lists only 1,000 entries of each."""
    return f"{RUNS}/{hashlib.sha256(name.encode()).hexdigest()[:2]}/{name}"


def run_of(path: str) -> str | None:
    """The name of the run that a file in the store belongs to."""
    top, _, rest = path.partition("/")
    return rest.partition("/")[0] if top in ("runs", "open") else None


@dataclass(frozen=True)
class Lock:
    """The tick lock: which tick may write, and until when."""

    holder: str
    expires: float
    nonce: str  # or two identical claims would be one commit, and both pushes would succeed

    @classmethod
    def new(cls, holder: str, now: float) -> "Lock":
        return cls(holder, now + LOCK_SECONDS, secrets.token_hex(8))

    @classmethod
    def load(cls, data: bytes | None) -> "Lock | None":
        """A broken lock holds nothing."""
        try:
            fields = json.loads(data or b"")
            return cls(str(fields["holder"]), float(fields["expires"]), str(fields["nonce"]))
        except (ValueError, TypeError, KeyError):
            return None

    def dump(self) -> bytes:
        return json.dumps(asdict(self)).encode() + b"\n"

    def holds(self, now: float) -> bool:
        """An expiry far ahead comes from a wrong clock, and must not stop every tick until then."""
        return now < self.expires <= now + 10 * LOCK_SECONDS

    def is_running_out(self, now: float) -> bool:
        return self.expires - now < LOCK_RENEWAL_SECONDS
