"""The processes that run jobs: the real `autodev` command, with a virtual clock and models that wait their turn.

One parent has imported everything, and forks a child for each socket that it is sent. A child runs job after job until
the schedule kills it.
"""

import contextlib
import gc
import io
import mmap
import os
import random
import secrets
import socket
import ssl
import struct
import subprocess
import sys
import tempfile
import time
import traceback
from functools import cache
from importlib import import_module
from multiprocessing.connection import Connection
from pkgutil import walk_packages

from pydantic import BaseModel

import bot

WARM = ("bot.cli.job", "bot.cli.next", "bot.loop", "bot.forge", "bot.journal", "bot.proof", "bot.sandbox", "bot.agents")
LIBRARIES = ("httpx", "httpcore", "jsonschema", "git", "tree_sitter", "tree_sitter_bash")
LONGEST_REAL_SLEEP = 0.1  # shorter ones wait for a process or a disk, not for GitHub

_scheduler = None


def _ask(*message):
    _scheduler.send(message)
    _scheduler.recv()


def _take_over_time(clock):
    """Before the bot is imported, since it keeps these functions as defaults."""
    sleep, start = time.sleep, subprocess.Popen.__init__

    def start_dated(self, *arguments, env=None, **options):
        dates = dict.fromkeys(("GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"), f"{int(time.time())} +0000")
        start(self, *arguments, env={**dates, **(os.environ if env is None else env)}, **options)

    time.time = lambda: struct.unpack("d", clock)[0]
    time.sleep = lambda seconds: sleep(seconds) if seconds <= LONGEST_REAL_SLEEP else _ask("sleep", seconds)
    subprocess.Popen.__init__ = start_dated


def _take_over_models():
    from bot.agents.script import Script
    from bot.engine.result import Usage

    answer = Script.answer

    def answer_in_turn(self, task):
        task.meter.begin_call(task.step, Usage(usd=1))
        _ask("model", task.run, task.step.id)
        task.meter.end_call(task.step, Usage(usd=1))
        return answer(self, task)

    Script.answer = answer_in_turn


def _stop_background_polls():
    """A job's second thread would make requests that the schedule did not choose. It still looks between steps."""
    from bot.loop.run_in_actions import _Job

    _Job.watch = lambda self: None


def _warm_up():
    """Does once what every job would do as it starts."""
    ours = [each.name for each in walk_packages(bot.__path__, "bot.") if each.name.startswith(WARM)]
    for module in (*ours, *LIBRARIES):
        import_module(module)
    models = [BaseModel]
    while models:
        if (model := models.pop()).__module__.startswith("bot."):
            model.model_rebuild()
        models += model.__subclasses__()
    ssl.create_default_context = cache(ssl.create_default_context)


def _run(folder, environ, arguments, seed, sabotage):
    from bot.cli.main import invoke
    from tests.simulation.sabotage import sabotaged

    os.chdir(folder)
    gc.collect()  # ends the last job's git processes
    os.environ.clear()
    os.environ.update(environ)
    tempfile.tempdir = None
    chance = random.Random(seed)
    secrets.token_hex = lambda size: chance.randbytes(size).hex()
    said = io.StringIO()
    try:
        with contextlib.redirect_stdout(said), contextlib.redirect_stderr(said), sabotaged(sabotage):
            return "exit", invoke(arguments), said.getvalue()
    except Exception:
        return "exit", None, traceback.format_exc()


def _serve(descriptor):
    global _scheduler
    os.setsid()
    _scheduler = Connection(descriptor)
    try:
        _scheduler.send(os.getpid())
        while True:
            _scheduler.send(_run(*_scheduler.recv()))
    finally:
        os._exit(0)


def main(requests, clock):
    _take_over_time(mmap.mmap(clock, 8))
    _warm_up()
    _take_over_models()
    _stop_background_polls()
    gc.freeze()
    with socket.socket(fileno=requests) as channel:
        while descriptors := socket.recv_fds(channel, 1, 1)[1]:
            os.set_inheritable(descriptors[0], False)
            if not os.fork():
                channel.close()
                _serve(descriptors[0])
            os.close(descriptors[0])
            with contextlib.suppress(ChildProcessError):
                while os.waitpid(-1, os.WNOHANG)[0]:
                    pass
    with contextlib.suppress(ChildProcessError):
        while True:
            os.wait()


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
