"""Says what is running, and for how long, while a slow command gives no sign of life."""

import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from bot.text import clip

FIRST_SECONDS = 5  # a quicker command needs no word
EVERY_SECONDS = 15

Say = Callable[[str], None]


def to_stderr(line: str) -> None:
    print(line, file=sys.stderr, flush=True)


@contextmanager
def ticking(say: Say, label: str) -> Iterator[None]:
    """Calls `say` with the label and the time so far, until the block ends."""
    began, ended = time.monotonic(), threading.Event()

    def tick() -> None:
        pause = FIRST_SECONDS
        while not ended.wait(pause):
            say(f"{clip(' '.join(label.split()), 200)} ({time.monotonic() - began:.0f} s so far)")
            pause = EVERY_SECONDS

    thread = threading.Thread(target=tick, daemon=True)
    thread.start()
    try:
        yield
    finally:
        ended.set()
        thread.join()
