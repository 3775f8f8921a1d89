"""The addresses of a repository's pages on its forge."""

from dataclasses import dataclass
from urllib.parse import urlencode

from bot.engine.names import safe_name
from bot.journal.state_branch.layout import BRANCH, run_folder


@dataclass(frozen=True)
class Links:
    """The local forge has no pages, so each of its links is empty."""

    home: str = ""

    def pull(self, number: int) -> str:
        return self._page(f"pull/{number}")

    def changes(self, number: int, old: str, new: str) -> str:
        """What a pull request gained between two of its commits."""
        return self._page(f"pull/{number}/files/{old}..{new}")

    def new_issue(self, title: str, body: str, label: str) -> str:
        """The form for a new issue, filled in."""
        return self._page(f"issues/new?{urlencode({'title': title, 'body': body, 'labels': label})}")

    def state(self, folder: str = "") -> str:
        return self._page(f"tree/{BRANCH}/{folder}".rstrip("/"))

    def ledger(self, run_id: str) -> str:
        return self.state(run_folder(safe_name(run_id)))

    def _page(self, path: str) -> str:
        return f"{self.home}/{path}" if self.home else ""
