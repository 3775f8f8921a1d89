"""What a command is given of the network: the ports that answer inside its sandbox, and the settings that name them."""

import os
import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from socket import socket
from typing import TYPE_CHECKING

from bot.config.model import Config
from bot.sandbox.host_mounts import HOME, Mount
from bot.sandbox.hosts import LOOPBACK, Access, Host
from bot.sandbox.mirrors import find_mirrors
from bot.sandbox.proxy import Egress

if TYPE_CHECKING:
    from bot.sandbox.private_indexes import PrivateIndexes

_PROXY_PORT = 23128  # below the ports that the kernel hands out, and no common server's
# Yarn 2 and later read only their own.
_PROXY_VARIABLES = ("http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY", "YARN_HTTP_PROXY", "YARN_HTTPS_PROXY")
_NO_PROXY_VARIABLES = ("no_proxy", "NO_PROXY")
# Java reads no proxy variable. Its settings go to the build tools alone, so that tests see nothing of them.
_JAVA_VARIABLES = ("MAVEN_OPTS", "GRADLE_OPTS")
_JAVA_PROXY = (
    "-Dhttp.proxyHost=127.0.0.1 -Dhttp.proxyPort={0} -Dhttps.proxyHost=127.0.0.1 -Dhttps.proxyPort={0} "
    "-Daether.connector.http.useSystemProperties=true -Daether.transport.apache.useSystemProperties=true"
)


@dataclass(frozen=True)
class Connection:
    """The network of one command."""

    egress: Egress
    handlers: Mapping[int, Callable[[socket], None]]  # by the port that each listens on
    env: Mapping[str, str]  # all of the command's variables
    mounts: Sequence[Mount] = ()


class Network:
    def __init__(self, config: Config, new_folder: Callable[[str], Path]) -> None:
        self._config, self._new_folder = config, new_folder
        self.mirrors = find_mirrors(os.environ, config.sandbox.private_indexes)
        self._indexes: PrivateIndexes | None = None
        self._lock = threading.Lock()

    def close(self) -> None:
        if self._indexes:
            self._indexes.close()

    def access_for_packages(self, reached: Sequence[Host]) -> Access:
        """The HTTP grant, this machine's mirrors, and hosts that `setup` has reached."""
        granted = Access.granted(self._config)
        named, public = (*granted.named, *self.mirrors.hosts), (*granted.public, *reached)
        return replace(granted, named=named, public=public, for_packages=True)

    def through_proxy(self, access: Access, forwards: Mapping[int, Path], env: Mapping[str, str]) -> Connection:
        indexes = self._private_indexes() if access.for_packages else None
        mounts = [*self._maven_settings, *([indexes.mount] if indexes else [])]
        egress = Egress(access, indexes)
        handlers = {port: partial(egress.forward, port) for port in self._config.services.values()}
        # Programs skip the proxy for loopback, so a granted port there is forwarded like a service.
        local = [host for host in access.named if host.name in LOOPBACK and host.port]
        handlers |= {int(host.port or 0): partial(egress.forward_to_host, host) for host in local}
        handlers |= {port: partial(egress.forward, to) for port, to in forwards.items()}
        port = next(port for port in range(_PROXY_PORT, 2**16) if port not in handlers)
        handlers[port] = partial(egress.proxy)
        ours = dict.fromkeys(_PROXY_VARIABLES, f"http://127.0.0.1:{port}")
        ours |= dict.fromkeys(_NO_PROXY_VARIABLES, ",".join(LOOPBACK))
        java = [_JAVA_PROXY.format(port), *([indexes.java] if indexes else [])]
        added = {name: " ".join([*java, env.get(name, "")]).strip() for name in _JAVA_VARIABLES}
        return Connection(egress, handlers, {**ours, **env, **added, **(indexes.env if indexes else {})}, mounts)

    def as_it_is(self, access: Access, forwards: Mapping[int, Path], env: Mapping[str, str]) -> Connection:
        """With no sandbox, a command has this machine's network."""
        egress = Egress(access)
        own = {name: os.environ[name] for name in (*_PROXY_VARIABLES, *_NO_PROXY_VARIABLES) if name in os.environ}
        return Connection(egress, {port: partial(egress.forward, to) for port, to in forwards.items()}, {**own, **env})

    @cached_property
    def _maven_settings(self) -> list[Mount]:
        if not self.mirrors.maven_settings:
            return []
        (file := self._new_folder("maven") / "settings.xml").write_text(self.mirrors.maven_settings)
        return [Mount(file, HOME / ".m2/settings.xml")]

    def _private_indexes(self) -> "PrivateIndexes | None":
        with self._lock:
            if self.mirrors.logins and not self._indexes:
                from bot.sandbox.private_indexes import PrivateIndexes

                self._indexes = PrivateIndexes(self.mirrors.logins, self.mirrors.env, self._new_folder("indexes"))
            return self._indexes
