"""Starting a shell line, inside bubblewrap or directly, so that nothing of it outlives the command or the bot."""

import json
import os
import select
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, NamedTuple

from bot.errors import StepError
from bot.sandbox.layers import Overlay, mounting

Process = subprocess.Popen[bytes]


class Launched(NamedTuple):
    process: Process
    listeners: list[socket.socket]
    first: int | None = None  # the id of the sandbox's first process


# The shell is sent its line once its ports listen and it is sure to die with us.
_AWAIT_LINE = """echo >&{fd} && LC_ALL=C read -r -d '' <&{fd} || exit; exec {fd}>&-; eval "unset REPLY; $REPLY" """
# With no PID namespace, a watcher kills the process group when our end of the socket closes.
_WATCH_PARENT = '( {{ read -r _ <&{fd}; kill -KILL 0; }} >/dev/null 2>&1 & ); exec {fd}>&-; eval "set --; $1"'

_MAX_LINE_BYTES = 2**17
_ADVICE = "A command or variable holds no NUL and at most 128 KB: pass more in a file or on stdin."
_FIX = (
    "Agents and tests run only in a sandbox, which needs Linux and bubblewrap 0.8 or newer (`apt install bubblewrap`). "
    "On Ubuntu 24.04 and later, also allow user namespaces: "
    "`sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0`. "
    "To run them unprotected, pass --no-sandbox."
)


def no_sandbox(cause: str) -> StepError:
    return StepError("no_sandbox", f"There is no working sandbox: {cause.strip().rstrip('.')}. {_FIX}")


@dataclass(frozen=True)
class Plan:
    """All that a sandbox is made from."""

    options: Sequence[str]
    overlays: Sequence[Overlay]
    ports: Sequence[int]
    root: Path
    owner: object | None = None  # with one, a second sandbox may be made from this plan ahead of time


@dataclass(frozen=True)
class _Waiting:
    """A sandbox that lacks only its shell line."""

    stack: ExitStack
    launched: Launched
    start: socket.socket
    stdin: int


class Bubblewrap:
    """Making a sandbox takes most of a short command's time. So while an agent thinks, its next one is made."""

    def __init__(self) -> None:
        program = shutil.which("bwrap")
        if not program:
            raise no_sandbox("`bwrap` is not on PATH")
        self.program = program
        self._asking = threading.Lock()
        self._maker = ThreadPoolExecutor(1)  # a sandbox dies with the thread that started it, and this one stays
        self._last: dict[Path, Plan] = {}
        self._ahead: dict[Path, tuple[Plan, Future[_Waiting]]] = {}
        self._requests, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        with theirs:
            command = [sys.executable, "-I", "-S", str(Path(__file__).with_name("netns_listener.py"))]
            self._listener_process = subprocess.Popen(
                command, stdin=theirs.fileno(), stdout=subprocess.DEVNULL, start_new_session=True
            )

    def close(self) -> None:
        for root in list(self._ahead):
            self._take_ahead(root, None)
        self._maker.shutdown()
        self._requests.close()
        self._listener_process.kill()
        self._listener_process.wait()

    @contextmanager
    def launch(self, plan: Plan, line: str, stdin: str) -> Iterator[Launched]:
        sent = line.encode(errors="replace")
        if b"\0" in sent or len(sent) > _MAX_LINE_BYTES:
            raise StepError("cannot_start", f"The command could not start. {_ADVICE}")
        waiting = self._take_ahead(plan.root, plan) or self._make(plan)
        with waiting.stack:
            os.pwrite(waiting.stdin, stdin.encode(errors="replace"), 0)
            with suppress(OSError):  # its exit code tells
                waiting.start.sendall(sent + b"\0")
            yield waiting.launched
        repeats, self._last[plan.root] = self._last.get(plan.root) == plan, plan
        with self._asking:
            if plan.owner and repeats and plan.root not in self._ahead:
                self._ahead[plan.root] = plan, self._maker.submit(self._make, plan)

    def _take_ahead(self, root: Path, wanted: Plan | None) -> _Waiting | None:
        plan, making = self._ahead.pop(root, (None, None))
        if not making or making.exception():
            return None
        waiting = making.result()
        if plan == wanted and waiting.launched.process.poll() is None:
            return waiting
        waiting.stack.close()
        return None

    def _make(self, plan: Plan) -> _Waiting:
        with ExitStack() as stack:
            before = stack.enter_context(mounting(plan.overlays))
            start, their_start = map(stack.enter_context, socket.socketpair())
            info, their_info = map(stack.enter_context, socket.socketpair())
            stdin = stack.enter_context(tempfile.TemporaryFile())
            shell = _shell(_AWAIT_LINE.format(fd=their_start.fileno()))
            command = [*before, self.program, "--info-fd", str(their_info.fileno()), *plan.options, "--", *shell]
            process = _spawn(stack, command, stdin, {}, None, their_start, their_info)
            try:
                with info.makefile("rb") as file:
                    first = json.load(file)["child-pid"]
                stack.callback(_end_namespace, os.pidfd_open(first))
                listeners = [stack.enter_context(listener) for listener in self._listen(first, plan.ports)]
                if not start.recv(1):
                    raise OSError("bubblewrap ended before the command started")
            except (OSError, ValueError) as error:
                start.close()
                raise no_sandbox(process.communicate()[1].decode(errors="replace") or str(error)) from error
            return _Waiting(stack.pop_all(), Launched(process, listeners, first), start, stdin.fileno())

    def _listen(self, pid: int, ports: Sequence[int]) -> list[socket.socket]:
        reply, theirs = socket.socketpair()
        with reply:
            with theirs, Path(f"/proc/{pid}/ns/net").open("rb") as network, self._asking:
                request = " ".join(map(str, ports)).encode()
                socket.send_fds(self._requests, [request], [network.fileno(), theirs.fileno()])
            message, descriptors, _, _ = socket.recv_fds(reply, 4096, len(ports))
        if not descriptors:
            raise OSError(f"cannot listen in its network: {message.decode()}")
        return [socket.socket(fileno=descriptor) for descriptor in descriptors]


@contextmanager
def launch_directly(
    line: str, stdin: str, env: Mapping[str, str], cwd: Path, ports: Sequence[int]
) -> Iterator[Launched]:
    with ExitStack() as stack:
        try:
            listeners = [stack.enter_context(socket.create_server(("127.0.0.1", port))) for port in ports]
        except OSError as error:
            raise StepError(
                "cannot_start", f"Without a sandbox, commands share this machine's ports: {error}"
            ) from error
        _, theirs = map(stack.enter_context, socket.socketpair())
        shell = _shell(_WATCH_PARENT.format(fd=theirs.fileno()), line)
        file = stack.enter_context(tempfile.TemporaryFile())
        os.pwrite(file.fileno(), stdin.encode(errors="replace"), 0)
        yield Launched(_spawn(stack, shell, file, env, cwd, theirs), listeners)


def kill(process: Process) -> None:
    with suppress(ProcessLookupError, PermissionError):  # macOS gives the second for a group that is already dead
        os.killpg(process.pid, signal.SIGKILL)


def _shell(script: str, *arguments: str) -> list[str]:
    return ["bash", "--norc", "-c", script, "bash", *arguments]


def _spawn(
    stack: ExitStack,
    command: list[str],
    stdin: IO[bytes],
    env: Mapping[str, str],
    cwd: Path | None,
    *given: socket.socket,
) -> Process:
    try:
        process = subprocess.Popen(
            command,
            stdin=stdin,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            env=env,
            cwd=cwd,
            pass_fds=[end.fileno() for end in given],
            start_new_session=True,
        )
    except (OSError, ValueError) as error:
        raise StepError("cannot_start", f"The command could not start: {error}. {_ADVICE}") from error
    for end in given:
        end.close()
    stack.enter_context(process)
    stack.callback(kill, process)
    return process


def _end_namespace(first: int) -> None:
    """The first process of a PID namespace ends only after all the others have."""
    with suppress(ProcessLookupError):
        signal.pidfd_send_signal(first, signal.SIGKILL)
    ended = select.poll()
    ended.register(first)
    ended.poll()
    os.close(first)
