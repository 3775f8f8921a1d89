"""Limits on the memory and the processes of one command.

The processes are counted from outside. A control group needs rights that most users lack, and a limit on address
space breaks Java, Go and Node, which reserve far more than they use.
"""

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from bot.config.model import CONFIG_PATH, SandboxSettings

_PAGE = os.sysconf("SC_PAGE_SIZE")
_SHARE_OF_MEMORY = 0.75


@dataclass(frozen=True)
class Limits:
    memory: int  # bytes
    processes: int

    @classmethod
    def of(cls, settings: SandboxSettings) -> "Limits":
        usual = int(_SHARE_OF_MEMORY * _PAGE * os.sysconf("SC_PHYS_PAGES"))
        return cls(settings.memory_mb * 2**20 if settings.memory_mb else usual, settings.processes)

    def exceeded(self, first: int) -> str | None:
        """Why the sandbox whose first process this is must be ended, if it must."""
        try:
            processes = [path for path in Path(f"/proc/{first}/root/proc").iterdir() if path.name.isdecimal()]
        except OSError:  # it has just ended
            return None
        if len(processes) > self.processes:
            return _stopped(f"started more than {self.processes:,} processes", "processes")
        # The first count is quick, but has the pages that processes share many times over.
        suspect = _total(processes, "status", b"VmRSS") > self.memory
        if suspect and _total(processes, "smaps_rollup", b"Pss") > self.memory:
            return _stopped(f"used more than {self.memory // 2**20:,} MB of memory", "memory_mb")
        return None


def _total(processes: Iterable[Path], file: str, field: bytes) -> int:
    kilobytes = 0
    for process in processes:
        with suppress(OSError):
            found = re.search(rb"(?m)^%s:\s+(\d+) kB" % field, (process / file).read_bytes())
            kilobytes += int(found[1]) if found else 0
    return 1024 * kilobytes


def _stopped(why: str, key: str) -> str:
    return f"The command was stopped: it {why}. To allow more, set sandbox.{key} in {CONFIG_PATH}."
