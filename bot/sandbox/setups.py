"""Runs `setup` as seldom as is sound, and keeps what it leaves: the home, and the workspace's ignored files."""

import fcntl
import hashlib
import json
import os
import re
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath

from bot import disk
from bot.config.model import CONFIG_PATH, Config
from bot.disk import delete
from bot.errors import StepError
from bot.git.repository import Repository
from bot.git.workspace import Workspace
from bot.sandbox import files
from bot.sandbox.box import Box, Sandbox
from bot.sandbox.hosts import Access, Host
from bot.sandbox.manifests import MANIFESTS, PYTHON_MANIFESTS

MAX_KEPT = 4
IN_USE = 3600  # seconds for which another process may still be copying a result that it has found
_VENV = ".venv"
_PYTHON_TOOL = re.compile(r"\b(pip3?|python3?|uv|poetry|pdm)\b")

Fresh = Callable[[str], Box]  # empties the workspace and its home, and checks a revision out


@dataclass(frozen=True)
class _Result:
    ignored: list[str]
    reached: list[tuple[str, int | None]]
    holds_code: bool  # it installed a copy of the project itself, so it is good for its own tree alone


@dataclass(frozen=True)
class Setups:
    repo: Repository
    config: Config
    sandbox: Sandbox
    cache: Path

    def install(
        self, workspace: Workspace, fresh: Fresh, revision: str, base: str, stop: threading.Event | None
    ) -> Box:
        """Leaves the workspace at `revision`, with a copy of what `setup` makes for it."""
        granted = Access.granted(self.config)
        granted = replace(granted, named=(*granted.named, *self.sandbox.mirrors.hosts))
        folder, result = self._result(workspace, fresh, base, replace(granted, open=True, reached=set()), stop)
        if self._outgrows(result, base, revision):
            reached = (Host(*host) for host in result.reached)
            access = replace(granted, public=(*granted.public, *reached), reached=set())
            folder, result = self._result(workspace, fresh, revision, access, stop)
        box = fresh(revision)
        box.home.rmdir()
        _copy(folder / "home", box.home)
        for number, name in enumerate(result.ignored):
            with suppress(StepError):  # the change has a file or a link of its own in the way
                files.make_place(box.root, PurePosixPath(name).parent)
                if (box.root / name).parent.is_dir() and not os.path.lexists(box.root / name):
                    _copy(folder / str(number), box.root / name)
        return _activated(box)

    def _outgrows(self, result: _Result, base: str, revision: str) -> bool:
        changes = self.repo.changes(base, revision)
        return any(result.holds_code or one.path in MANIFESTS or one.old_path in MANIFESTS for one in changes)

    def _result(
        self, workspace: Workspace, fresh: Fresh, revision: str, access: Access, stop: threading.Event | None
    ) -> tuple[Path, _Result]:
        # Installs record their own path, and only a sandbox shows every workspace at the same one.
        place = "" if self.sandbox.enabled else str(workspace.path)
        settings = self.config.model_dump_json(include={"setup", "env", "sandbox"})
        key = (self.repo.tree(revision), settings, place, os.environ.get("PATH"))
        folder = self.cache / hashlib.sha256(ascii(key).encode()).hexdigest()[:24]
        with _alone(folder):  # runs that share a base set it up once
            if not (note := folder / "result.json").exists():
                self._forget_old()
                box = fresh(revision)
                self._run(box, revision, access, stop)
                result = _Result(workspace.ignored(), list(access.reached), _holds_code(box))
                _keep(box, result, folder)
            os.utime(folder)
            return folder, _Result(**json.loads(note.read_bytes()))

    def _run(self, box: Box, revision: str, access: Access, stop: threading.Event | None) -> None:
        line = self.config.setup or ""
        env: dict[str, str] = {}
        if _PYTHON_TOOL.search(line) or any(path in PYTHON_MANIFESTS for path in self.repo.files(revision)):
            env = _venv_variables(box)
            line = f'python3 -m venv "$VIRTUAL_ENV" || exit\n{line}'
        ran = box.run(line, timeout=self.config.test_timeout, env=env, access=access, stop=stop)
        if stop and stop.is_set():
            raise StepError("stopped", "`setup` was stopped before it ended.")
        if ran.code or ran.timed_out:
            ending = "ran out of time" if ran.timed_out else f"exited with {ran.code}"
            output = "\n".join([ran.stdout[-1500:], ran.stderr[-2500:], *ran.denied[:3]]).strip()
            raise StepError("setup_failed", f"`{self.config.setup}` (`setup` in {CONFIG_PATH}) {ending}:\n{output}")

    def _forget_old(self) -> None:
        with suppress(FileNotFoundError):  # another run is tidying too
            kept = sorted(filter(Path.is_dir, self.cache.iterdir()), key=lambda folder: folder.stat().st_mtime)
            for folder in kept[:-MAX_KEPT]:
                if time.time() - folder.stat().st_mtime > IN_USE:
                    (folder / "result.json").unlink(missing_ok=True)
                    delete(folder)


def _venv_variables(box: Box) -> dict[str, str]:
    venv = box.visible(box.home / _VENV)
    return {"VIRTUAL_ENV": venv, "UV_PROJECT_ENVIRONMENT": venv, "PATH": f"{venv}/bin:{box.env['PATH']}"}


def _activated(box: Box) -> Box:
    if (box.home / _VENV).is_dir():
        box.env |= _venv_variables(box)
    return box


def _holds_code(box: Box) -> bool:
    """`pip install .` copies the code, and tests would go on importing that copy after a change."""
    for record in box.home.glob(f"{_VENV}/lib/*/site-packages/*.dist-info/direct_url.json"):
        with suppress(StepError, ValueError, AttributeError):
            origin = json.loads(files.read(box.home, str(record.relative_to(box.home))))
            if origin.get("url", "").startswith(Path(box.inside).as_uri()) and not origin.get("dir_info", {}).get(
                "editable"
            ):
                return True
    return False


def _keep(box: Box, result: _Result, folder: Path) -> None:
    delete(folder)
    folder.mkdir()
    box.home.rename(folder / "home")
    for number, name in enumerate(result.ignored):
        (box.root / name).rename(folder / str(number))
    disk.replace(folder / "result.json", json.dumps(vars(result)).encode())


def _copy(source: Path, target: Path) -> None:
    """`cp` keeps links as links and times as they are, which build tools go by."""
    command = ["cp", "-a", *(["--reflink=auto"] if sys.platform == "linux" else []), str(source), str(target)]
    if (copied := subprocess.run(command, capture_output=True, text=True, errors="replace")).returncode:
        raise OSError(f"cannot copy what `setup` installed: {copied.stderr[:500]}")


@contextmanager
def _alone(folder: Path) -> Iterator[None]:
    folder.parent.mkdir(parents=True, exist_ok=True)
    with folder.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield
