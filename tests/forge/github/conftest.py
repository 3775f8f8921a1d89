import pytest

from bot.config.model import Config
from bot.forge.github.address import Address
from bot.forge.github.forge import GitHubForge
from bot.git.remote import Remote
from bot.git.repository import Repository
from tests.rigs.github.site import GitHub
from tests.rigs.repo import Repo


@pytest.fixture
def github(tmp_path):
    with GitHub(tmp_path / "github") as github:
        yield github


@pytest.fixture
def repo(tmp_path):
    """The bot's repository. It starts empty, since the forge fetches what it needs."""
    return Repository(Repo.create(tmp_path / "checkout").path)


@pytest.fixture
def connect(github, repo):
    """Each call is a new process, as far as the forge remembers."""

    def connect(token=None, before_write=lambda: None, **config):
        source = token if callable(token) else lambda: token or github.token
        address = Address.of(github.git_url, github.environ())
        remote = Remote(repo, github.git_url, github.token if callable(token) else source())
        return GitHubForge(address, source, remote, repo, Config.model_validate(config), before_write)

    return connect


@pytest.fixture
def forge(connect):
    return connect()


@pytest.fixture
def propose(github, forge):
    """Opens a pull request of the bot's, on a branch that is already there."""

    def propose(name="slugify", forge=forge):
        github.commit({f"{name}.py": "one\ntwo\n"}, branch=f"autodev/{name}")
        return forge.open_pull(f"autodev/{name}", "main", f"Add {name}", "What and why").number

    return propose
