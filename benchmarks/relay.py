"""A model server for which a person, or another model, writes each reply. It counts the prompt tokens that a run needs.

    python -m benchmarks.relay FOLDER

It prints a lane for the config. For request N it writes what is new in it to FOLDER/N.request, and waits for
FOLDER/N.reply: YAML with a list of tool calls, such as `- read: {path: a.py}`. FOLDER/tokens.json has the counts.

A token is taken as four characters. The cache is Anthropic's, starts empty and never expires: the start of a request
is cached if an earlier request marked exactly that start, and if it has at least 1,024 tokens.
"""

import hashlib
import json
import sys
import time
from pathlib import Path

import yaml

from tests.rigs.model import ModelServer, Turn

MIN_CACHED = 1024


def blocks(body):
    """The request's parts in the order that the cache sees them, each with whether it is marked."""
    parts = [*body.get("tools", ()), *body["system"]]
    for message in body["messages"]:
        content = message["content"]
        parts += [{"type": "text", "text": content}] if isinstance(content, str) else content
    for part in parts:
        marked = "cache_control" in part or (part is parts[-1] and "cache_control" in body)
        yield {name: value for name, value in part.items() if name != "cache_control"}, marked


def text_of(part):
    return part.get("text") or part.get("content") or json.dumps(part.get("input", part))


class Relay:
    def __init__(self, folder):
        self.folder = folder
        self.cached = set()
        self.shown = set()
        self.counts = []

    def __call__(self, asked):
        number, start, total, cached, marks, new = len(self.counts) + 1, hashlib.sha256(), 0, 0, set(), []
        for part, marked in blocks(asked.body):
            start.update(json.dumps(part).encode())
            total += len(text_of(part)) // 4
            if start.digest() in self.cached:
                cached = total
            if marked and total >= MIN_CACHED:
                marks.add(start.digest())
            if start.digest() not in self.shown and part.get("type") != "tool_use":
                new.append(text_of(part))
            self.shown.add(start.digest())
        self.cached |= marks
        self.counts.append({"role": asked.role, "prompt": total, "uncached": total - cached})
        (self.folder / "tokens.json").write_text(json.dumps(self.counts, indent=1))
        (self.folder / f"{number}.request").write_text("\n────\n".join(new))
        reply = self.folder / f"{number}.reply"
        while not (reply.exists() and (written := yaml.safe_load(reply.read_text()))):
            time.sleep(0.2)
        calls = tuple(pair for call in written for pair in call.items())
        return Turn(calls=calls, tokens=(total, len(json.dumps(calls)) // 4), cached=cached)


def main(folder):
    folder.mkdir(parents=True)
    with ModelServer() as server:
        server.script(Relay(folder))
        print(json.dumps(server.lane()), flush=True)
        server.closing.wait()


if __name__ == "__main__":
    main(Path(sys.argv[1]))
