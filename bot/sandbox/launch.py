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
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from bot.errors import StepError
from bot.sandbox.layers import Overlay, mounting

Process = subprocess.Popen[bytes]


class Launched(NamedTuple):
    process: Process
    listeners: list[socket.socket]
    first: int | None = None  # the id of the sandbox's first process


# The line waits for our signal, which is sent once its ports listen and it is sure to die with us.
_AWAIT_START = 'echo >&{fd} && read -r _ <&{fd} || exit; exec {fd}>&-; eval "set --; $1"'
# With no PID namespace, a watcher kills the process group when our end of the socket closes.
_WATCH_PARENT = '( {{ read -r _ <&{fd}; kill -KILL 0; }} >/dev/null 2>&1 & ); exec {fd}>&-; eval "set --; $1"'

_FIX = (
    "Agents and tests run only in a sandbox, which needs Linux and bubblewrap 0.8 or newer (`apt install bubblewrap`). "
    "On Ubuntu 24.04 and later, also allow user namespaces: "
    "`sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0`. "
    "To run them unprotected, pass --no-sandbox."
)


def no_sandbox(cause: str) -> StepError:
    return StepError("no_sandbox", f"There is no working sandbox: {cause.strip().rstrip('.')}. {_FIX}")


class Bubblewrap:
    def __init__(self) -> None:
        program = shutil.which("bwrap")
        if not program:
            raise no_sandbox("`bwrap` is not on PATH")
        self.program = program
        self._asking = threading.Lock()
        self._requests, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        with theirs:
            command = [sys.executable, "-I", "-S", str(Path(__file__).with_name("netns_listener.py"))]
            self._listener_process = subprocess.Popen(
                command, stdin=theirs.fileno(), stdout=subprocess.DEVNULL, start_new_session=True
            )

    def close(self) -> None:
        self._requests.close()
        self._listener_process.kill()
        self._listener_process.wait()

    @contextmanager
    def launch(
        self, options: Sequence[str], overlays: Sequence[Overlay], line: str, stdin: str, ports: Sequence[int]
    ) -> Iterator[Launched]:
        with mounting(overlays) as before, ExitStack() as stack:
            start, their_start = map(stack.enter_context, socket.socketpair())
            info, their_info = map(stack.enter_context, socket.socketpair())
            shell = _shell(_AWAIT_START.format(fd=their_start.fileno()), line)
            command = [*before, self.program, "--info-fd", str(their_info.fileno()), *options, "--", *shell]
            process = _spawn(stack, command, stdin, {}, None, their_start, their_info)
            try:
                listeners, first = self._let_start(stack, info, start, ports)
            except (OSError, ValueError) as error:
                start.close()
                raise no_sandbox(process.communicate()[1].decode(errors="replace") or str(error)) from error
            yield Launched(process, listeners, first)

    def _let_start(
        self, stack: ExitStack, info: socket.socket, start: socket.socket, ports: Sequence[int]
    ) -> tuple[list[socket.socket], int]:
        with info.makefile("rb") as file:
            first = json.load(file)["child-pid"]
        stack.callback(_end_namespace, os.pidfd_open(first))
        listeners = [stack.enter_context(listener) for listener in self._listen(first, ports)]
        if not start.recv(1):
            raise OSError("bubblewrap ended before the command started")
        start.send(b"\n")
        return listeners, first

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
        yield Launched(_spawn(stack, shell, stdin, env, cwd, theirs), listeners)


def kill(process: Process) -> None:
    with suppress(ProcessLookupError, PermissionError):  # macOS gives the second for a group that is already dead
        os.killpg(process.pid, signal.SIGKILL)


def _shell(script: str, line: str) -> list[str]:
    return ["bash", "--norc", "-c", script, "bash", line]


def _spawn(
    stack: ExitStack, command: list[str], stdin: str, env: Mapping[str, str], cwd: Path | None, *given: socket.socket
) -> Process:
    with tempfile.TemporaryFile() as file:
        file.write(stdin.encode(errors="replace"))
        file.seek(0)
        try:
            process = subprocess.Popen(
                command,
                stdin=file,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                env=env,
                cwd=cwd,
                pass_fds=[end.fileno() for end in given],
                start_new_session=True,
            )
        except (OSError, ValueError) as error:
            advice = "A command or variable holds no NUL and at most 128 KB: pass more in a file or on stdin."
            raise StepError("cannot_start", f"The command could not start: {error}. {advice}") from error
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
