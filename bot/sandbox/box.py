"""Running shell lines where they can see and change only what they are given."""

import hashlib
import os
import shutil
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import Self

from bot.cache import Entry, cache_folder, new_folder, remove_abandoned
from bot.config.model import Config
from bot.disk import discard
from bot.errors import StepError
from bot.sandbox import files, layers
from bot.sandbox.grants import only_looks
from bot.sandbox.host_mounts import HOME, WORKSPACE, HostMounts, base_env
from bot.sandbox.host_mounts import Mount as Mount
from bot.sandbox.hosts import Access, Host
from bot.sandbox.launch import Bubblewrap, Launched, Plan, kill, launch_directly
from bot.sandbox.layers import Overlay, overlays_work
from bot.sandbox.limits import Limits
from bot.sandbox.network import Network
from bot.sandbox.package_managers import may_download
from bot.sandbox.process import Ran as Ran
from bot.sandbox.process import Watch
from bot.sandbox.toolchains import Toolchains, find_toolchains

OUTPUT_LIMIT = 2**20  # bytes kept of each stream

Paths = Sequence[str | Path]


class Sandbox:
    """What the boxes of one process share. Nothing is started before the first command."""

    def __init__(self, config: Config, scratch: Path | None = None, enabled: bool = True) -> None:
        self.config, self.enabled = config, enabled
        self.limits = Limits.of(config.sandbox)
        self.network = Network(config, self.folder)
        self._scratch = (scratch or cache_folder() / "scratch").absolute()
        self._own: Entry | None = None
        self._lock = threading.RLock()
        self._started = ExitStack()
        self._bubblewrap: Bubblewrap | None = None
        self._toolchains: dict[tuple[Path, ...], Toolchains] = {}
        self._host_mounts: dict[tuple[Path, ...], HostMounts] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self.network.close()
            self._started.close()
            self._bubblewrap, self._host_mounts, self._own = None, {}, None

    def box(self, root: Path, home: Path, hidden: Paths = (), read_only: Paths = ()) -> "Box":
        """`hidden` and `read_only` are relative to `root`. `hidden` may also name the user's checkout."""
        return Box(self, root.resolve(), home.resolve(), hidden, read_only)

    def folder(self, purpose: str) -> Path:
        """A new folder that lasts as long as this sandbox."""
        with self._lock:
            if not self._own:
                remove_abandoned(self._scratch, "process")
                self._own = new_folder(self._scratch, "process")
                self._started.callback(discard, self._own.path)
            return Path(tempfile.mkdtemp(prefix=f"{purpose}-", dir=self._own.path))

    @cached_property
    def has_overlays(self) -> bool:
        program = shutil.which("bwrap")
        if not (self.enabled and program):
            return False
        return overlays_work(self.folder("overlay"), [program, "--unshare-user", "--bind", "/", "/"])

    def in_background(self, job: Callable[[], None]) -> Future[None]:
        """It ends before the folders are removed."""
        with self._lock:
            return self._started.enter_context(ThreadPoolExecutor(1)).submit(job)

    def toolchains(self, checkouts: tuple[Path, ...]) -> Toolchains:
        with self._lock:
            if checkouts not in self._toolchains:
                self._toolchains[checkouts] = find_toolchains(os.environ, checkouts)
            return self._toolchains[checkouts]

    def start(self, checkouts: tuple[Path, ...]) -> tuple[Bubblewrap, HostMounts]:
        with self._lock:
            if not self._bubblewrap:
                self._bubblewrap = Bubblewrap()
                self._started.callback(self._bubblewrap.close)
            if checkouts not in self._host_mounts:
                folder = self.folder("machine")
                self._host_mounts[checkouts] = HostMounts.lay_out(
                    folder, self.toolchains(checkouts), self.network.mirrors, self.config.sandbox.mounts, checkouts
                )
            return self._bubblewrap, self._host_mounts[checkouts]


class Box:
    """A folder to work in, with a home and a /tmp that last between commands. Each command starts with `env`."""

    def __init__(self, sandbox: Sandbox, root: Path, home: Path, hidden: Paths, read_only: Paths) -> None:
        self.root, self.home = root, home
        self.tmp = home.with_name(f"{home.name}.tmp")  # beside the home, where no command can swap it for a link
        self.enabled = sandbox.enabled
        self._sandbox, self._name = sandbox, object()
        self._hidden = [root / path for path in hidden if (root / path).is_relative_to(root)]
        self._checkouts = tuple(Path(path).resolve() for path in hidden if root / path not in self._hidden)
        self._read_only = [root / path for path in read_only]
        self._places = {root: WORKSPACE, home: HOME, self.tmp: Path("/tmp")}
        for folder in (home, self.tmp):
            folder.mkdir(parents=True, exist_ok=True)
        self.inside = self.visible(root)
        self.history: list[Mount] = []  # what its `.git` needs
        self.package_hosts: Sequence[Host] | None = None  # with these, package managers may download
        self.before_command: Callable[[str, threading.Event | None], str] = lambda line, stop: ""
        self._below: dict[str, list[Path]] = {layers.HOME: [], layers.WORKSPACE: []}
        self._inner_overlays: list[Overlay] = []
        self._thrown_away: Path | None = None  # where changes to the root go, if not to the root
        env = base_env(sandbox.toolchains(self._checkouts), sandbox.network.mirrors)
        self.env = {
            **env,
            "PATH": f"{self.visible(home / '.local/bin')}:{env['PATH']}",
            "HOME": self.visible(home),
            "TMPDIR": self.visible(self.tmp),
            **sandbox.config.env,
        }

    def visible(self, host: Path) -> str:
        """The path that commands use for `host`. Outside the root and the home, it is where to mount it."""
        if not self.enabled:
            return str(host)
        for folder in sorted(self._places, reverse=True):
            if host.is_relative_to(folder):
                return str(self._places[folder] / host.relative_to(folder))
        return f"/mnt/{hashlib.sha256(bytes(host)).hexdigest()[:8]}/{host.name}"

    def lay_over(self, folders: Sequence[Path]) -> None:
        """Show these layers, the topmost first, under the root and the home."""
        for name, target in ((layers.HOME, self.home), (layers.WORKSPACE, self.root)):
            sources = [folder / name for folder in folders if any((folder / name).iterdir())]
            if sources and not self._sandbox.has_overlays:
                for source in sources:
                    layers.copy_missing(source, target)
            else:
                self._below[name] = sources

    def lay_over_folders(self, layer: Path, folders: Sequence[str]) -> None:
        """Show a layer that has only these folders of the root. An overlay would hide which other files get copied."""
        self.lay_over([layer])
        if self._below[layers.WORKSPACE]:
            self._below[layers.WORKSPACE] = []
            for name in folders:
                files.make_place(self.root, PurePosixPath(name))
                here = self.root / name
                self._inner_overlays.append(Overlay(here, [layer / layers.WORKSPACE / name], here, self.home.parent))

    def read(self, path: str) -> bytes:
        """A file as commands see it, which may be one that `setup` installed."""
        roots = [*filter(None, [self._thrown_away]), self.root, *self._below[layers.WORKSPACE]]
        return files.read(next((root for root in roots if os.path.lexists(root / path)), self.root), path)

    @contextmanager
    def throwaway(self) -> Iterator["Box"]:
        """A box with the same files. Its commands may write anywhere, and nothing that they write reaches this one."""
        warning = self.before_command("make", None)  # as for any command that runs the code
        folder = self._sandbox.folder("throwaway")
        try:
            if self.root in folder.parents:  # a folder cannot be copied into itself, so it stays as it is
                yield self
                return
            (writes := folder / layers.WORKSPACE).mkdir()
            root = self.root if self._sandbox.has_overlays else writes
            hidden = [*self._checkouts, *(path.relative_to(self.root) for path in self._hidden)]
            copy = Box(
                self._sandbox, root, folder / "home", hidden, [p.relative_to(self.root) for p in self._read_only]
            )
            copy.env = self.env | {"HOME": copy.env["HOME"], "TMPDIR": copy.env["TMPDIR"]}
            copy.history, copy.package_hosts, copy._thrown_away = self.history, self.package_hosts, writes
            copy.before_command = lambda line, stop: "" if only_looks(line) else warning
            for name, source, target in ((layers.HOME, self.home, copy.home), (layers.WORKSPACE, self.root, writes)):
                if self._sandbox.has_overlays:
                    copy._below[name] = [source, *self._below[name]]
                else:
                    layers.copy_missing(source, target)
            yield copy
        finally:
            discard(folder)

    def run(
        self,
        line: str,
        *,
        timeout: float,
        cwd: str = ".",
        env: Mapping[str, str] = {},
        stdin: str = "",
        writes: Sequence[str] | None = None,
        mounts: Sequence[Mount] = (),
        forwards: Mapping[int, Path] = {},
        stop: threading.Event | None = None,
        silence: float | None = None,
        limit: int = OUTPUT_LIMIT,
        access: Access | None = None,
    ) -> Ran:
        """Runs a bash line. The caller checks the command grant; `access` replaces the HTTP grant."""
        warning = self.before_command(line, stop)
        started = time.monotonic()
        access = access or self.access_for(line)
        writes = None if self._thrown_away else writes
        folder, variables, network = self._folder(cwd), {**self.env, **env}, self._sandbox.network
        connection = (network.through_proxy if self.enabled else network.as_it_is)(access, forwards, variables)
        egress, handlers = connection.egress, connection.handlers
        if self.enabled:
            mounts = [*self.history, *connection.mounts, *mounts]
            launch = self._confined(line, stdin, connection.env, folder, list(handlers), writes, mounts)
        else:
            launch = launch_directly(line, stdin, connection.env, folder, list(handlers))
        with launch as (process, listeners, first), ExitStack() as stack:
            stack.callback(egress.close)
            watch = Watch(process, limit, lambda: self._sandbox.limits.exceeded(first) if first else None)
            watch.serve(dict(zip(listeners, handlers.values(), strict=True)))
            timed_out = watch.wait(timeout, silence, stop)
            kill(process)
            watch.drain()
        code = process.returncode if process.returncode >= 0 else 128 - process.returncode
        seconds = time.monotonic() - started
        stderr = warning + str(watch.stderr) + (f"\n{watch.excess}\n" if watch.excess else "")
        return Ran(code, str(watch.stdout), stderr, timed_out, tuple(egress.denied), seconds)

    def access_for(self, line: str) -> Access:
        if self.package_hosts is not None and may_download(line):
            return self._sandbox.network.access_for_packages(self.package_hosts)
        return Access.granted(self._sandbox.config)

    def _folder(self, cwd: str) -> Path:
        folder = self.root / files.locate(self.root, cwd)
        if not folder.is_dir():
            raise StepError("bad_path", f"The command cannot run in {cwd}: the workspace has no such folder.")
        return folder

    def _confined(
        self,
        line: str,
        stdin: str,
        env: Mapping[str, str],
        folder: Path,
        ports: Sequence[int],
        writes: Sequence[str] | None,
        extra: Sequence[Mount],
    ) -> AbstractContextManager[Launched]:
        bubblewrap, host = self._sandbox.start(self._checkouts)
        places = [Mount(path, inside, path != self.root or writes is None) for path, inside in self._places.items()]
        mounts = [*host.mounts, *self._scope(writes), *map(host.cover, self._present(self._hidden)), *extra]
        options = list(host.options)
        for mount in (*places, *map(self._anchored, mounts)):
            options += mount.options()
        for name, value in env.items():
            if not name or "=" in name:
                raise StepError("cannot_start", f"{name!r} cannot be the name of a variable.")
            options += ["--setenv", name, value]
        options += ["--remount-ro", "/", "--chdir", self.visible(folder)]
        overlays = [
            Overlay(self.home, self._below[layers.HOME], self.home, self.home.parent),
            Overlay(self.root, self._below[layers.WORKSPACE], self._thrown_away or self.root, self.home.parent),
            *self._inner_overlays,
        ]
        # A folder inside the root may be replaced before the next command, which would leave a mount of it stale.
        steady = folder == self.root and not (writes or self._hidden or self._read_only)
        used = [overlay for overlay in overlays if overlay.below]
        return bubblewrap.launch(Plan(options, used, ports, self.root, self._name if steady else None), line, stdin)

    def _scope(self, writes: Sequence[str] | None) -> Iterator[Mount]:
        for name in writes or ():
            path = PurePosixPath(os.path.normpath(name))
            if files.locate(self.root, name) != path or path.is_absolute():
                raise StepError("permission_denied", f"`writes` names {name}, which must be a folder and not a link.")
            files.make_place(self.root, path)
            yield Mount(self.root / path, WORKSPACE / path, writable=True)
        yield from self._present(self._read_only)

    def _present(self, paths: Sequence[Path]) -> list[Mount]:
        return [Mount(path, self.visible(path)) for path in paths if path.exists() and path.resolve() == path]

    def _anchored(self, mount: Mount) -> Mount:
        """bubblewrap would follow a link, left by an earlier command, on its way to a mount point."""
        for host, inside in self._places.items():
            if str(mount.inside).startswith(f"{inside}/"):
                files.make_place(host, PurePosixPath(mount.inside).relative_to(inside), file=not mount.host.is_dir())
        return mount


def check_sandbox(config: Config, scratch: Path | None = None) -> None:
    """Raises StepError `no_sandbox`, with the way to get one, if no command can run in it."""
    with Sandbox(config, scratch) as sandbox:
        folder = sandbox.folder("check")
        (folder / "root").mkdir()
        sandbox.box(folder / "root", folder / "home").run("true", timeout=30)
