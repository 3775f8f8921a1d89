"""The files that the loop obeys. They come from the default branch's tip, never from a pull request or a workspace."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path, PurePosixPath

from bot.backlog.entry import REQUIREMENTS_PATH, SEEDS_PATH, Entry
from bot.backlog.read import Backlog, read_backlog
from bot.config.load import load_config
from bot.config.model import CONFIG_PATH, Config
from bot.errors import AutodevError
from bot.graph.load import load_graph
from bot.graph.model import Graph

SHIPPED = Path(__file__).with_name("graphs")
SUFFIXES = (".yaml", ".yml", ".json")
DEFAULT_GRAPH = "auto-dev"


@dataclass
class DefaultBranch:
    """In a plain folder there is no branch or commit, and the files are the folder's own."""

    name: str
    commit: str
    read: Callable[[str], bytes | None]
    _graphs: dict[str, Graph] = field(default_factory=dict)

    @cached_property
    def config(self) -> Config:
        return load_config(self.read(CONFIG_PATH))

    @cached_property
    def requirements(self) -> Backlog:
        return read_backlog(self.read(REQUIREMENTS_PATH), REQUIREMENTS_PATH)

    @cached_property
    def entries(self) -> dict[str, Entry]:
        return {entry.id: entry for entry in self.requirements.entries}

    @cached_property
    def seeds(self) -> Backlog:
        return read_backlog(self.read(SEEDS_PATH), SEEDS_PATH)

    @cached_property
    def graph_names(self) -> frozenset[str]:
        """Our graph files: the shipped ones, and those that the backlog or the config names."""
        named = [entry.graph for entry in self.requirements.entries if entry.graph]
        named += [*self.config.issues.graphs.values(), *shipped_graphs()]
        return frozenset(map(_graph_name, named))

    def text(self, path: str) -> str | None:
        data = self.read(path)
        return None if data is None else data.decode("utf-8-sig", "replace")

    def graph(self, name: str) -> Graph:
        """A graph by name. The repository's own file wins over a shipped one."""
        name = _graph_name(name)
        if name not in self._graphs:
            self._graphs[name] = load_graph(*self._graph_file(name), lanes=self.config.lanes)
        return self._graphs[name]

    def _graph_file(self, name: str) -> tuple[bytes, str]:
        for path in (f"graphs/{name}{suffix}" for suffix in SUFFIXES):
            if (data := self.read(path)) is not None:
                return data, path
        if name in shipped_graphs():
            return (SHIPPED / f"{name}.yaml").read_bytes(), f"graphs/{name}.yaml"
        where = f"committed on {self.name}" if self.commit else "in this folder"
        raise AutodevError(
            f'There is no graph "{name}": no graphs/{name}.yaml is {where}. '
            f"Check the name, or use a shipped one: {', '.join(shipped_graphs())}."
        )


def shipped_graphs() -> list[str]:
    return sorted(path.stem for path in SHIPPED.glob("*.yaml"))


def _graph_name(name: str) -> str:
    """`release`, `release.yaml` and `graphs/release.yaml` are one graph."""
    name = name.removeprefix("graphs/")
    suffix = PurePosixPath(name).suffix
    return name.removesuffix(suffix) if suffix in SUFFIXES else name
