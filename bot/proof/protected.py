"""The paths that no agent may change."""

from collections.abc import Collection, Iterable

from bot.config.model import Config
from bot.git.patterns import Patterns

_FOLDERS = (".github", ".autodev")
_FILES = ("requirements/requirements.json", "requirements/seeds.json", "codeowners", "docs/codeowners")


def protected(config: Config, paths: Iterable[str | None], graph_names: Collection[str]) -> list[str]:
    """Those of `paths` that are protected. Give both ends of a rename; None stands for no path."""
    graphs = (f"graphs/{name}.{suffix}".casefold() for name in graph_names for suffix in ("yaml", "yml", "json"))
    ours = {*_FILES, *graphs}
    # Kept apart from ours, so that a `!` in the config cannot lift a built-in rule.
    configured = Patterns(*config.protected)
    return sorted({path for path in paths if path and (_is_ours(path.casefold(), ours) or path in configured)})


def _is_ours(path: str, files: set[str]) -> bool:
    # A link or a file in the place of a folder would redirect everything that belongs under it.
    return path in files or path.split("/")[0] in _FOLDERS or path in ("graphs", "requirements")
