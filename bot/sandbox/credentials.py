"""The secrets that `http` nodes send. The config binds each to one host, so a graph cannot choose where it goes."""

import os

import httpx

from bot.config.model import Config, Credential
from bot.errors import StepError
from bot.sandbox.hosts import Host
from bot.sandbox.redact import SHORTEST

_THIS_MACHINE = ("localhost", "127.0.0.1", "::1")


def with_credential(config: Config, host: Host, request: httpx.Request) -> httpx.Request:
    """A copy, since a redirect is built from the original and may lead to another host."""
    credential = next((each for name, each in config.credentials.items() if _is(name, host)), None)
    if credential is None:
        return request
    if request.url.scheme != "https" and host.name not in _THIS_MACHINE:
        raise StepError("permission_denied", f"The credential for {host} is sent only over HTTPS. Use https://.")
    headers = request.headers.copy()
    headers["Host"] = request.url.netloc.decode()  # another one could reach another site at the same address
    headers[credential.header] = " ".join(filter(None, [credential.scheme, _secret(credential)]))
    return httpx.Request(
        request.method, request.url, headers=headers, stream=request.stream, extensions=request.extensions
    )


def _is(name: str, host: Host) -> bool:
    bound = Host.parse(name)
    return host == Host(bound.name, bound.port or 443)


def _secret(credential: Credential) -> str:
    secret = os.environ.get(credential.env, "").strip()
    if not secret:
        fix = "Export it, or in Actions add it as a secret and pass it to the work job."
        raise StepError("no_credential", f"{credential.env} is not set. {fix}")
    if len(secret) < SHORTEST or not (secret.isascii() and secret.isprintable()):
        cause = f"must be one line of at least {SHORTEST} ASCII characters, so that it can be redacted"
        raise StepError("no_credential", f"{credential.env} {cause}.")
    return secret
