"""This machine's package mirrors and certificates. The sandbox gets their settings, and never their logins."""

import configparser
import netrc
import re
from base64 import b64decode, b64encode
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import unquote, urlsplit
from xml.etree import ElementTree
from xml.sax.saxutils import escape

from bot.config.model import Credential
from bot.sandbox.hosts import Host, parse_hosts

_PIP_KEYS = ("index-url", "extra-index-url", "find-links", "no-index", "trusted-host", "cert", "constraint", "timeout")
_VARIABLES = re.compile(
    r"SSL_CERT_(FILE|DIR)|(REQUESTS|CURL)_CA_BUNDLE|NODE_EXTRA_CA_CERTS|GIT_SSL_CAINFO|CARGO_HTTP_CAINFO"
    r"|PIP_((EXTRA_)?INDEX_URL|FIND_LINKS|NO_INDEX|TRUSTED_HOST|CERT|CONSTRAINT|(DEFAULT_)?TIMEOUT)"
    r"|UV_((EXTRA_)?INDEX_URL|(DEFAULT_)?INDEX|FIND_LINKS|NATIVE_TLS|SYSTEM_CERTS)"
    r"|(?i:npm_config_((@[\w.-]+:)?registry|cafile))|COREPACK_NPM_REGISTRY|YARN_NPM_REGISTRY_SERVER"
    r"|GO(PROXY|SUMDB|NOSUMDB|PRIVATE)"
)


@dataclass(frozen=True)
class Login:
    url: str  # it is good for this address and those below it
    value: str = field(repr=False)
    header: str = "Authorization"

    @property
    def host(self) -> Host:
        return Host.parse(self.url)


@dataclass(frozen=True)
class Mirrors:
    env: Mapping[str, str]
    paths: tuple[Path, ...]  # the files and folders that the variables name
    hosts: tuple[Host, ...]
    logins: tuple[Login, ...]
    maven_settings: str | None


def find_mirrors(environ: Mapping[str, str], configured: Mapping[str, Credential]) -> Mirrors:
    """`configured` are the config's private indexes, by address."""
    home = Path(environ.get("HOME", "/"))
    given = {name.lower() if name.startswith("NPM_") else name: value for name, value in environ.items()}
    settings = {**dict(_pip_settings(environ, home)), **dict(_npm_settings(environ, home)), **given}
    wanted = {name: value for name, value in settings.items() if _VARIABLES.fullmatch(name)}
    env = {name: _without_login(value) for name, value in wanted.items()}
    words = [word for value in env.values() for word in re.split(r"[\s,|]+", value)]
    local = [word.removeprefix("file://") for word in words if word.startswith(("/", "file:///"))]
    paths = {Path(path) for word in local for path in word.split(":") if path.startswith("/")}
    # An index on disk holds only links, to a folder beside it.
    paths |= {path.with_name(name) for path in paths if path.name == "simple" for name in ("files", "packages")}
    maven = list(_maven_mirrors(environ, home))
    urls = [*re.findall(r"https?://[^\s,|]+", " ".join(wanted.values())), *(url for _, url, _ in maven)]
    urls = [url for url in urls if parse_hosts(url)]
    logins = [*_configured_logins(environ, configured), *(login for *_, login in maven if login)]
    logins += filter(None, (_login_for(url, settings, home) for url in urls))
    hosts = tuple(parse_hosts(*urls, *map(_as_url, configured)))
    return Mirrors(env, tuple(sorted(paths)), hosts, tuple(logins), _maven_settings(maven) if maven else None)


def _configured_logins(environ: Mapping[str, str], configured: Mapping[str, Credential]) -> Iterator[Login]:
    for address, credential in configured.items():
        if (secret := environ.get(credential.env, "").strip()) and parse_hosts(_as_url(address)):
            is_pair = ":" in secret and credential.header == "Authorization" and credential.scheme in (None, "Basic")
            value = _basic(*secret.split(":", 1)) if is_pair else f"{credential.scheme or ''} {secret}".strip()
            yield Login(_as_url(address), value, credential.header)


def _login_for(url: str, settings: Mapping[str, str], home: Path) -> Login | None:
    """From where package managers look: the address itself, npm's settings, and .netrc."""
    parts = urlsplit(url)
    index = re.sub(r"/\+?simple/?$", "/", _without_login(url))  # the files lie beside the pages
    if parts.username:
        return Login(index, _basic(unquote(parts.username), unquote(parts.password or "")))
    place = f"npm_config_{index.partition(':')[2].rstrip('/')}/"
    for key, value in settings.items():
        prefix, _, kind = key.rpartition(":")
        if "//" in prefix and place.startswith(prefix.rstrip("/") + "/"):
            if kind in ("_authToken", "_auth"):
                return Login(index, f"{'Bearer' if kind == '_authToken' else 'Basic'} {value}")
            if kind == "_password":
                with suppress(ValueError):
                    return Login(index, _basic(settings.get(f"{prefix}:username", ""), b64decode(value).decode()))
    with suppress(OSError, ValueError, netrc.NetrcParseError):
        if found := netrc.netrc(settings.get("NETRC") or home / ".netrc").hosts.get(parts.hostname or ""):
            return Login(index, _basic(found[0], found[2] or ""))
    return None


def _pip_settings(environ: Mapping[str, str], home: Path) -> Iterator[tuple[str, str]]:
    personal = Path(environ.get("XDG_CONFIG_HOME") or home / ".config")
    files = ["/etc/xdg/pip/pip.conf", "/etc/pip.conf", f"{home}/.pip/pip.conf", f"{personal}/pip/pip.conf"]
    parser = configparser.RawConfigParser(strict=False)
    with suppress(configparser.Error, UnicodeError):
        parser.read([*files, environ.get("PIP_CONFIG_FILE", "")])
    for section in filter(parser.has_section, ("global", "install")):
        for key, value in parser.items(section):
            if key.replace("_", "-") in _PIP_KEYS:
                yield f"PIP_{key.upper().replace('-', '_')}", " ".join(value.split())


def _npm_settings(environ: Mapping[str, str], home: Path) -> Iterator[tuple[str, str]]:
    with suppress(OSError):
        text = Path(environ.get("NPM_CONFIG_USERCONFIG") or home / ".npmrc").read_text(errors="replace")
        for key, value in re.findall(r"(?m)^\s*([@\w./:-]+) *= *(\S+)", text):
            yield f"npm_config_{key}", _expanded(value.strip("\"'"), environ)


def _maven_mirrors(environ: Mapping[str, str], home: Path) -> Iterator[tuple[str, str, Login | None]]:
    """What each stands in for, its address and its login."""
    try:
        settings = ElementTree.parse(home / ".m2/settings.xml")
    except (OSError, ElementTree.ParseError):
        return

    def text(element: ElementTree.Element, name: str) -> str:
        return _expanded(element.findtext(f"{{*}}{name}", "").strip(), environ)

    servers = settings.iterfind("{*}servers/{*}server")
    passwords = {text(server, "id"): _basic(text(server, "username"), text(server, "password")) for server in servers}
    for mirror in settings.iterfind("{*}mirrors/{*}mirror"):
        url, password = text(mirror, "url"), passwords.get(text(mirror, "id"))
        if parse_hosts(url):
            yield text(mirror, "mirrorOf"), url, Login(_without_login(url), password) if password else None


def _maven_settings(mirrors: list[tuple[str, str, Login | None]]) -> str:
    row = "<mirror><id>mirror-{}</id><mirrorOf>{}</mirrorOf><url>{}</url></mirror>"
    rows = (row.format(number, escape(of), escape(_without_login(url))) for number, (of, url, _) in enumerate(mirrors))
    return f"<settings><mirrors>{''.join(rows)}</mirrors></settings>\n"


def _expanded(text: str, environ: Mapping[str, str]) -> str:
    return re.sub(r"\$\{(?:env\.)?(\w+)\}", lambda found: environ.get(found[1], ""), text)


def _as_url(address: str) -> str:
    return address if "://" in address else f"https://{address}"


def _basic(user: str, password: str) -> str:
    return f"Basic {b64encode(f'{user}:{password}'.encode()).decode()}"


def _without_login(value: str) -> str:
    return re.sub(r"(?<=://)[^/\s]*@|\?[^\s,|]*", "", value)
