"""The tick lock: a small file on the state branch that says who may write, and until when."""

import json
import secrets
from dataclasses import asdict, dataclass

LIFE = 180.0  # seconds
MARGIN = 90.0  # an effect starts only with this much left


@dataclass(frozen=True)
class Lock:
    holder: str
    expires: float
    nonce: str  # or two identical claims would be one commit, and both pushes would succeed

    @classmethod
    def new(cls, holder: str, now: float) -> "Lock":
        return cls(holder, now + LIFE, secrets.token_hex(8))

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
        return now < self.expires <= now + 10 * LIFE

    def is_running_out(self, now: float) -> bool:
        return self.expires - now < MARGIN
