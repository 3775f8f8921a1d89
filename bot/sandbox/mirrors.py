"""This machine's package mirrors and certificates, as variables without credentials."""

import configparser
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from bot.sandbox.hosts import Host, parse_hosts

_PIP_KEYS = ("index-url", "extra-index-url", "find-links", "no-index", "trusted-host", "cert", "constraint", "timeout")
_VARIABLES = re.compile(
    r"SSL_CERT_(FILE|DIR)|(REQUESTS|CURL)_CA_BUNDLE|NODE_EXTRA_CA_CERTS|GIT_SSL_CAINFO|CARGO_HTTP_CAINFO"
    r"|PIP_((EXTRA_)?INDEX_URL|FIND_LINKS|NO_INDEX|TRUSTED_HOST|CERT|CONSTRAINT|(DEFAULT_)?TIMEOUT)"
    r"|UV_((EXTRA_)?INDEX_URL|(DEFAULT_)?INDEX|FIND_LINKS|NATIVE_TLS|SYSTEM_CERTS)"
    r"|(?i:npm_config_((@[\w.-]+:)?registry|cafile))|COREPACK_NPM_REGISTRY|GO(PROXY|SUMDB|NOSUMDB|PRIVATE)"
)


@dataclass(frozen=True)
class Mirrors:
    env: Mapping[str, str]
    paths: tuple[Path, ...]  # the files and folders that the variables name
    hosts: tuple[Host, ...]


def find_mirrors(environ: Mapping[str, str]) -> Mirrors:
    home = Path(environ.get("HOME", "/"))
    given = {name.lower() if name.startswith("NPM_") else name: value for name, value in environ.items()}
    settings = {**dict(_pip_settings(environ, home)), **dict(_npm_settings(environ, home)), **given}
    env = {name: _without_login(value) for name, value in settings.items() if _VARIABLES.fullmatch(name)}
    words = [word for value in env.values() for word in re.split(r"[\s,|]+", value)]
    local = [word.removeprefix("file://") for word in words if word.startswith(("/", "file:///"))]
    paths = {Path(path) for word in local for path in word.split(":") if path.startswith("/")}
    # An index on disk holds only links, to a folder beside it.
    paths |= {path.with_name(name) for path in paths if path.name == "simple" for name in ("files", "packages")}
    return Mirrors(env, tuple(sorted(paths)), tuple(parse_hosts(*re.findall(r"https?://\S+", " ".join(words)))))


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
        for key, value in re.findall(r"(?m)^\s*([@\w.:-]+) *= *(\S+)", text):
            yield f"npm_config_{key}", value.strip("\"'")


def _without_login(value: str) -> str:
    return re.sub(r"(?<=://)[^/\s]*@|\?[^\s,|]*", "", value)
