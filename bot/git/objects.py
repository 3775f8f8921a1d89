"""Reads objects through one long-lived git process. A tick reads hundreds, and a process costs milliseconds."""

import os
import re
import threading
import weakref
from subprocess import Popen

from bot.git.command import Git, GitError

_HEADER = re.compile(rb"[0-9a-f]+ (blob|tree|commit|tag) (\d+)\n")
MISSING = "missing", b""


class Objects:
    """It sees objects that arrive later. The process ends with this, or with us, when its input closes."""

    def __init__(self, git: Git) -> None:
        self._git = git
        self._lock = threading.Lock()
        self._process: Popen[bytes] | None = None

    def read(self, name: str) -> tuple[str, bytes]:
        """An object's kind and content."""
        kind, _, content = self._ask("contents", name)
        return kind, content

    def size(self, name: str) -> int:
        """0 for an object that is not here."""
        return self._ask("info", name)[1]

    def has(self, name: str) -> bool:
        return self._ask("info", name)[0] != MISSING[0]

    def _ask(self, verb: str, name: str) -> tuple[str, int, bytes]:
        with self._lock:
            process, self._process = self._process or self._start(), None  # an exchange that breaks off ends it
            try:
                answer = _exchange(process, verb, os.fsencode(name))
            except (OSError, EOFError) as error:
                raise GitError(f"git cannot read {name} in {self._git.folder}. Check it with `git fsck`.") from error
            self._process = process
            return answer

    def _start(self) -> Popen[bytes]:
        process = self._git.start("cat-file", "--batch-command", "-z")
        weakref.finalize(self, _end, process)
        return process


def _end(process: Popen[bytes]) -> None:
    process.kill()
    process.communicate()


def _exchange(process: Popen[bytes], verb: str, name: bytes) -> tuple[str, int, bytes]:
    assert process.stdin and process.stdout
    process.stdin.write(b"%s %s\0" % (verb.encode(), name))
    process.stdin.flush()
    if not (line := process.stdout.readline()):
        raise EOFError
    if not (header := _HEADER.fullmatch(line)):
        for _ in range(name.count(b"\n")):  # git says the name back
            process.stdout.readline()
        return MISSING[0], 0, b""
    size = int(header[2]) + 1 if verb == "contents" else 0
    if len(content := process.stdout.read(size)) < size:
        raise EOFError
    return header[1].decode(), int(header[2]), content[:-1]
