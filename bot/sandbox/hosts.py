"""Which hosts may be reached: the HTTP grant, and the addresses that only an exact name opens."""

import ipaddress
import re
import socket
from dataclasses import dataclass, field
from typing import NamedTuple
from urllib.parse import urlsplit

from bot.config.model import CONFIG_PATH, Config
from bot.errors import StepError

LOOPBACK = ("localhost", "127.0.0.1", "::1")

# This machine, its private networks, and the addresses where clouds hand out credentials.
_INTERNAL = [
    ipaddress.ip_network(network)
    for networks in (
        "0.0.0.0/8 127.0.0.0/8 169.254.0.0/16 10.0.0.0/8 172.16.0.0/12 192.168.0.0/16 100.64.0.0/10",
        "192.0.0.0/24 168.63.129.16/32 224.0.0.0/3 ::/96 fc00::/7 fe80::/9 ff00::/8",
    )
    for network in networks.split()
]
_TRANSLATED = [ipaddress.ip_network("::ffff:0:0/96"), ipaddress.ip_network("64:ff9b::/96")]


class Host(NamedTuple):
    name: str
    port: int | None = None

    @classmethod
    def parse(cls, text: str) -> "Host":
        """From a URL, `host[:port]` or `*.suffix[:port]`. Raises ValueError."""
        url = urlsplit(text if "://" in text else f"//{text}")
        name = (url.hostname or "").removesuffix(".").encode("idna").decode()
        if not re.fullmatch(r"(\*\.)?[\w.:-]+", name) or "\\" in url.netloc:
            raise ValueError(f"{text!r} names no host")
        return cls(name, url.port if url.port is not None else {"http": 80, "https": 443}.get(url.scheme))

    def covers(self, host: "Host") -> bool:
        named = host.name.endswith(self.name[1:]) if self.name.startswith("*.") else host.name == self.name
        return named and self.port in (None, host.port)

    def __str__(self) -> str:
        name = f"[{self.name}]" if ":" in self.name else self.name
        return name if self.port is None else f"{name}:{self.port}"


@dataclass(frozen=True)
class Access:
    """`named` hosts are trusted wherever they lead. The others must have public addresses."""

    named: tuple[Host, ...] = ()
    public: tuple[Host, ...] = ()
    open: bool = False
    for_packages: bool = False  # private indexes may be read
    reached: set[Host] = field(default_factory=set, compare=False)

    @classmethod
    def granted(cls, config: Config) -> "Access":
        grant = config.grants.http
        hosts = [] if grant.mode == "deny" else parse_hosts(*grant.allow)
        wild = tuple(host for host in hosts if host.name.startswith("*"))
        return cls(tuple(host for host in hosts if host not in wild), wild, grant.mode == "full")

    def names(self, host: Host) -> bool:
        return any(entry.covers(host) for entry in self.named)

    def denial(self, host: Host) -> str | None:
        if self.open or self.names(host) or any(entry.covers(host) for entry in self.public):
            return None
        return f"The host {host} is not granted. {_fix(host)}"

    def addresses(self, host: Host) -> list[str]:
        """Where to connect, so that a second look-up cannot give another answer. Raises StepError or OSError."""
        if denial := self.denial(host):
            raise StepError("permission_denied", denial)
        found = [str(info[4][0]) for info in socket.getaddrinfo(host.name, host.port, type=socket.SOCK_STREAM)]
        if not self.names(host) and any(map(is_internal, found)):
            cause = f"The host {host} is on this machine or a private network, so it must be granted by name."
            raise StepError("permission_denied", f"{cause} {_fix(host)}")
        return found


def host_denial(config: Config, url: str) -> str | None:
    """By name alone. The address is checked when the request is made."""
    return next((Access.granted(config).denial(host) for host in parse_hosts(url)), None)


def parse_hosts(*entries: str) -> list[Host]:
    """An entry that names no host grants nothing."""
    hosts = []
    for entry in entries:
        try:
            hosts.append(Host.parse(entry))
        except ValueError:
            continue
    return hosts


def is_internal(address: str) -> bool:
    ip = ipaddress.ip_address(address)
    if any(ip in network for network in _TRANSLATED):
        ip = ipaddress.IPv4Address(ip.packed[-4:])
    return any(ip in network for network in _INTERNAL)


def _fix(host: Host) -> str:
    entry = Host(host.name) if host.port in (80, 443) else host
    return f'Add "{entry}" to grants.http.allow, with `mode: allowlist`, in {CONFIG_PATH}.'
