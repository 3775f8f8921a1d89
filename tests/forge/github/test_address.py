import pytest

from bot.forge.github.address import Address

ENTERPRISE = {"GITHUB_SERVER_URL": "https://git.example.invalid"}


@pytest.mark.parametrize(
    "remote",
    [
        "https://github.com/acme/my.widgets",
        "https://someone:secret@GitHub.com/acme/my.widgets.git/",
        "git@github.com:acme/my.widgets.git",
        "ssh://git@ssh.github.com:443/acme/my.widgets.git",
    ],
)
@pytest.mark.parametrize("environ", [{}, ENTERPRISE | {"GITHUB_API_URL": "https://git.example.invalid/api/v3"}])
def test_every_spelling_of_a_remote_names_the_same_repository(remote, environ):
    api = "https://api.github.com"
    assert Address.of(remote, environ) == Address("acme", "my.widgets", "https://github.com", api, f"{api}/graphql")


@pytest.mark.parametrize(
    ("host", "api", "graphql"),
    [
        ("git.example.invalid", "https://git.example.invalid/api/v3", "https://git.example.invalid/api/graphql"),
        ("acme.ghe.com", "https://api.acme.ghe.com", "https://api.acme.ghe.com/graphql"),
    ],
)
def test_an_enterprise_server_needs_only_its_own_address(host, api, graphql):
    address = Address.of(f"git@{host}:acme/widgets.git", {"GITHUB_SERVER_URL": f"https://{host}/"})
    assert (address.api, address.graphql, address.url) == (api, graphql, f"https://{host}/acme/widgets")


@pytest.mark.parametrize(
    "remote",
    [None, "/srv/acme/widgets.git", "https://github.com.example.invalid/a/b", "https://github.com@example.invalid/a/b"],
)
def test_other_remotes_are_not_github(remote):
    assert Address.of(remote, ENTERPRISE) is None
