"""A package manager reads a private index, and nothing in the sandbox ever holds the login."""

import base64

import pytest

from bot.config.model import Config
from bot.sandbox.mirrors import find_mirrors
from bot.sandbox.private_indexes import PrivateIndexes
from tests.rigs.repo import write
from tests.rigs.web import web

PASSWORD = "a-password-made-for-this-test"
BASIC = "Basic " + base64.b64encode(f"reader:{PASSWORD}".encode()).decode()
ASK = """python -Sc 'import sys, urllib.request as r
for path, body in ("team/simple/a/", None), ("team/files/a", None), ("other/", None), ("team/%2e%2e/", None), ("team/", b"x"):
    print(r.urlopen(sys.argv[1] + "/" + path, body).read().decode())'"""  # noqa: E501


@pytest.mark.parametrize("scheme", ["http", "https"])
@pytest.mark.parametrize("before", ["", "no_proxy= NO_PROXY="], ids=["direct", "through the proxy"])
def test_the_login_is_added_outside_and_only_to_reads_of_the_index(sandbox, tmp_path, monkeypatch, scheme, before):
    (authority := tmp_path / "authority").mkdir()
    issuer = PrivateIndexes([], {}, authority)  # here it only issues the server's certificate
    monkeypatch.setenv("SSL_CERT_FILE", str(issuer.public / "all.pem"))
    with web(tls=issuer.context_for("127.0.0.1") if scheme == "https" else None) as server:
        monkeypatch.setenv("PIP_INDEX_URL", f"{scheme}://reader:{PASSWORD}@{server.host}/team/simple/")
        made = sandbox()
        (tmp_path / "root").mkdir()
        box = made.box(tmp_path / "root", tmp_path / "home")
        line = f"{before} {ASK} {server.url}"
        ran = box.run(
            f"{line}; env; grep -r {PASSWORD} /sandbox", timeout=60, access=made.network.access_for_packages([])
        )
        assert box.run(line, timeout=60).code != 0
    assert ran.stdout.startswith("hello\n" * 5), ran.stderr
    assert PASSWORD not in ran.stdout
    assert [headers["Authorization"] for _, _, headers, _ in server.asked] == [BASIC, BASIC, None, None, None]


MAVEN = """<settings xmlns="http://maven.apache.org/SETTINGS/1.0.0">
<servers><server><id>ours</id><username>reader</username><password>${env.SECRET}</password></server></servers>
<mirrors><mirror><id>ours</id><mirrorOf>*</mirrorOf><url>https://index.example/team/</url></mirror>
</mirrors></settings>"""
NPM = "@team:registry=https://index.example/team/\n//index.example/:_authToken=${SECRET}\n//other.example/:_auth=x"
PIP = {".config/pip/pip.conf": "[global]\nindex-url = https://index.example/team/simple"}


@pytest.mark.parametrize(
    ("files", "indexes", "expected"),
    [
        ({".npmrc": NPM}, {}, f"Bearer {PASSWORD}"),
        ({".m2/settings.xml": MAVEN}, {}, BASIC),
        ({**PIP, ".netrc": f"machine index.example login reader password {PASSWORD}"}, {}, BASIC),
        ({}, {"index.example/team/": {"env": "SECRET", "scheme": "Bearer"}}, f"Bearer {PASSWORD}"),
        ({}, {"https://index.example/team/": {"env": "PAIR"}}, BASIC),
    ],
)
def test_logins_are_found_where_package_managers_keep_them(tmp_path, files, indexes, expected):
    write(tmp_path, files)
    configured = Config(sandbox={"private_indexes": indexes}).sandbox.private_indexes
    mirrors = find_mirrors({"HOME": str(tmp_path), "SECRET": PASSWORD, "PAIR": f"reader:{PASSWORD}"}, configured)
    assert [(login.url, login.value) for login in mirrors.logins] == [("https://index.example/team/", expected)]
    assert PASSWORD not in f"{mirrors.env}{mirrors.maven_settings}"
