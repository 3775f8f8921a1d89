"""Runs git, without the variables that would point it at another repository or change what it writes."""

import os
import re
import tempfile
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from subprocess import DEVNULL, PIPE, Popen

from bot.errors import AutodevError

MINIMUM = (2, 38)  # the first with `merge-tree --write-tree`

# These say how to reach a server or where the user's settings are. Every other GIT_* variable is dropped.
_KEPT = re.compile(r"GIT_(SSH|SSL_|PROXY_|HTTP_|EXEC_PATH|ALLOW_PROTOCOL|CONFIG_)")
_SETTINGS = {"core.hooksPath": os.devnull, "core.fsmonitor": "false", "gc.auto": "0", "maintenance.auto": "false"}
_ENVIRONMENT = {
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_NO_REPLACE_OBJECTS": "1",
    "GIT_OPTIONAL_LOCKS": "0",
}


class GitError(AutodevError):
    """Git could not do what was asked."""


@dataclass(frozen=True)
class Answer:
    code: int
    out: bytes
    error: str


@dataclass(frozen=True)
class Git:
    """Git in one folder. Holds no state, so threads can share it."""

    folder: Path
    environment: Mapping[str, str] = field(default_factory=dict, repr=False)  # may hold a token
    settings: Mapping[str, str] = field(default_factory=dict)

    def using(self, **environment: str) -> "Git":
        return replace(self, environment={**self.environment, **environment})

    def attempt(self, *arguments: str, stdin: bytes = b"") -> Answer:
        with tempfile.TemporaryFile() as source:
            source.write(stdin)
            source.seek(0)
            code, out, error = _gitpython()(self.folder).execute(
                self._line(arguments),
                istream=source,
                env={**_ENVIRONMENT, **self.environment},
                with_extended_output=True,
                with_exceptions=False,
                stdout_as_string=False,
                strip_newline_in_stdout=False,
            )
        return Answer(code, out, error.strip())

    def start(self, *arguments: str) -> Popen[bytes]:
        """Start git with pipes to write to and read from. Ctrl-C does not reach it, so cleanup can still use it."""
        _gitpython()
        environment = {**os.environ, **_ENVIRONMENT, **self.environment}
        line = self._line(arguments)
        return Popen(line, cwd=self.folder, env=environment, stdin=PIPE, stdout=PIPE, stderr=DEVNULL, process_group=0)

    def run(self, *arguments: str, stdin: bytes = b"") -> bytes:
        answer = self.attempt(*arguments, stdin=stdin)
        if answer.code:
            raise GitError(f"git {arguments[0]} failed in {self.folder}: {answer.error}")
        return answer.out

    def text(self, *arguments: str, stdin: bytes = b"") -> str:
        return os.fsdecode(self.run(*arguments, stdin=stdin)).removesuffix("\n")

    def _line(self, arguments: Iterable[str]) -> list[str]:
        # GitPython can add variables but not remove them.
        dropped = [f"-u{name}" for name in os.environ if self._drops(name)]
        settings = [word for pair in {**_SETTINGS, **self.settings}.items() for word in ("-c", "=".join(pair))]
        return [*(["env", *dropped] if dropped else []), "git", *settings, *arguments]

    def _drops(self, name: str) -> bool:
        ours = name in _ENVIRONMENT or name in self.environment
        return name.startswith("GIT_") and not ours and not _KEPT.match(name)


def split(output: bytes) -> list[str]:
    """The fields of git's -z output."""
    return os.fsdecode(output).split("\0")[:-1]


def join(fields: Iterable[str]) -> bytes:
    """Fields as git's -z input."""
    return os.fsencode("".join(f"{text}\0" for text in fields))


def lines(rows: Iterable[str]) -> bytes:
    return os.fsencode("".join(f"{row}\n" for row in rows))


def quoted(path: str) -> bytes:
    return b'"%s"' % re.sub(rb'["\\\n]', lambda found: b"\\%03o" % ord(found[0]), os.fsencode(path))


@cache
def _gitpython() -> type:
    needed = f"autodev needs git {MINIMUM[0]}.{MINIMUM[1]} or newer"
    try:
        from git.cmd import Git as Program
    except ImportError as error:
        raise GitError(f"{needed}, and found none on PATH. Install git.") from error
    if (version := Program().version_info) < MINIMUM:
        raise GitError(f"{needed}, and this is {'.'.join(map(str, version))}. Upgrade git.")
    return Program
