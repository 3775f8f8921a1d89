"""Keeps what a base's commands downloaded and compiled of the dependencies, for later checkouts to start from.

Each command adds one layer, with what the earlier ones lacked: `go vet` and `cargo clippy` compile other things than
the tests do.
"""

from collections.abc import Sequence
from pathlib import Path

from bot import disk
from bot.cache import Cache, Entry, group_name
from bot.sandbox.box import Box
from bot.sandbox.layers import HOME, WORKSPACE
from bot.sandbox.reusable import has_compiler_caches, take_compiler_caches

MAX_PER_INSTALL, MAX_LAYERS = 6, 12
_INSTALL, _COMMAND = "install", "command"  # files that say what made a layer


class CompilerCaches:
    def __init__(self, cache: Cache, key: object, install: str, is_base: bool) -> None:
        """A change that has dependencies of its own gets the latest layers, since compilers know what still fits."""
        self._cache, self._group, self._install = cache, group_name("compiled", key), install
        entries = list(cache.entries(self._group))
        if entries and not is_base and install not in map(_install_of, entries):
            install = _install_of(entries[0])
        self._entries = [entry for entry in entries if _install_of(entry) == install]

    @property
    def layers(self) -> list[Path]:
        return [entry.path for entry in self._entries]

    def wants(self, command: str) -> bool:
        known = [disk.read(entry.path / _COMMAND) for entry in self._entries]
        return command.encode(errors="replace") not in known and len(known) < MAX_PER_INSTALL

    def keep(self, command: str, box: Box, outputs: Sequence[str], has_c: bool) -> None:
        def fill(layer: Path) -> None:
            for name in (HOME, WORKSPACE):
                (layer / name).mkdir()
            take_compiler_caches(box.home, box.root, layer, outputs, has_c)
            (layer / _INSTALL).write_text(self._install)
            (layer / _COMMAND).write_text(command, errors="replace")

        if has_compiler_caches(box.home, outputs):
            self._entries.insert(0, self._cache.add(self._group, fill, MAX_LAYERS))


def _install_of(entry: Entry) -> str:
    return (entry.path / _INSTALL).read_text()
