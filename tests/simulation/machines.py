"""The scheduler's side of the processes that run jobs."""

import mmap
import os
import signal
import socket
import struct
import subprocess
import sys
import tempfile
import threading
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path

ROOT = Path(__file__).parents[2]


class Machine:
    """Whatever its job says goes to `inbox`."""

    def __init__(self, connection):
        self.connection, self.pid, self.inbox = connection, connection.recv(), None
        self._listener = threading.Thread(target=self._listen, daemon=True)
        self._listener.start()

    def kill(self):
        with suppress(ProcessLookupError):
            os.killpg(self.pid, signal.SIGKILL)
        self._listener.join()
        self.connection.close()

    def _listen(self):
        with suppress(EOFError, OSError):
            while True:
                message = self.connection.recv()
                self.inbox.put(message)
        if self.inbox:
            self.inbox.put(("exit", None, "Its process is gone."))


class Machines:
    def __init__(self):
        self._idle = []
        self._channel, theirs = socket.socketpair()
        with theirs, tempfile.TemporaryFile() as clock:
            clock.truncate(8)
            self._clock = mmap.mmap(clock.fileno(), 8)
            passed = (theirs.fileno(), clock.fileno())
            command = [sys.executable, "-m", "tests.simulation.job_process", *map(str, passed)]
            environ = {**os.environ, "PYTHONHASHSEED": "0", "PYTHONPATH": str(ROOT)}
            self._parent = subprocess.Popen(command, pass_fds=passed, env=environ, stdin=subprocess.DEVNULL)

    def set_clock(self, now):
        struct.pack_into("d", self._clock, 0, now)

    def take(self):
        if self._idle:
            return self._idle.pop()
        ours, theirs = socket.socketpair()
        with theirs:
            socket.send_fds(self._channel, [b"."], [theirs.fileno()])
        return Machine(Connection(ours.detach()))

    def give_back(self, machine):
        self._idle.append(machine)

    def close(self):
        while self._idle:
            self._idle.pop().kill()
        self._channel.close()
        self._parent.wait()
