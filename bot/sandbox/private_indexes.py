"""Lets package managers read a private index without ever holding its login.

The sandbox's proxy answers in the index's name, with a certificate that only the sandbox trusts. It passes each request
on, and adds the login to those that only read.
"""

import io
import re
import socket
import ssl
import threading
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, suppress
from datetime import UTC, datetime, timedelta
from http.client import parse_headers
from ipaddress import ip_address
from pathlib import Path
from urllib.parse import unquote, urlsplit

import httpx
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import pkcs12

from bot.sandbox.host_mounts import Mount
from bot.sandbox.hosts import Host
from bot.sandbox.mirrors import Login
from bot.sandbox.proxy import read_head

_INSIDE = Path("/sandbox/certificates")
_TRUSTING = (
    *("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "PIP_CERT", "NODE_EXTRA_CA_CERTS", "npm_config_cafile"),
    *("CARGO_HTTP_CAINFO", "GIT_SSL_CAINFO"),
)
_STORE_PASSWORD = "certificates"  # Java wants one, though the store holds nothing secret
_OF_ONE_CONNECTION = {"host", "connection", "keep-alive", "proxy-connection", "transfer-encoding", "set-cookie"}
_MAX_BODY_BYTES = 32 * 2**20
_PEM = serialization.Encoding.PEM


class PrivateIndexes:
    def __init__(self, logins: Sequence[Login], env: Mapping[str, str], folder: Path) -> None:
        """`env` names the certificates that this machine trusts. Only `public` inside `folder` is for the sandbox."""
        self._logins, self._folder = logins, folder
        self._key = ec.generate_private_key(ec.SECP256R1())
        self._contexts: dict[str, ssl.SSLContext] = {}
        self._lock = threading.Lock()
        files = {ssl.get_default_verify_paths().cafile, *(env.get(name) for name in _TRUSTING)}
        trusted = b"\n".join(Path(file).read_bytes() for file in files if file and Path(file).is_file())
        self.public = folder / "public"
        self._write_trust(trusted)
        self.mount = Mount(self.public, _INSIDE)
        self._client = httpx.Client(verify=ssl.create_default_context(cafile=self.public / "all.pem"), timeout=120)
        self._client.headers.clear()
        self.env = dict.fromkeys(_TRUSTING, f"{_INSIDE}/all.pem")
        self.java = f"-Djavax.net.ssl.trustStore={_INSIDE}/all.p12 -Djavax.net.ssl.trustStorePassword={_STORE_PASSWORD}"

    def close(self) -> None:
        self._client.close()

    def has(self, host: Host) -> bool:
        return any(login.host == host for login in self._logins)

    def answer(self, client: socket.socket, host: Host, head: bytes | None = None) -> None:
        """Serve one request that is meant for `host`. `head` is its start, if that has been read."""
        logins = [login for login in self._logins if login.host == host]
        scheme = urlsplit(logins[0].url).scheme
        with ExitStack() as stack, suppress(ValueError, httpx.InvalidURL):
            if scheme == "https" and head is None:
                client = stack.enter_context(self.context_for(host.name).wrap_socket(client, server_side=True))
            request = _request(client, head or read_head(client), f"{scheme}://{host}")
            covering = [login for login in logins if _covers(login, request.url)]
            if covering and request.method in ("GET", "HEAD"):
                login = max(covering, key=lambda login: len(login.url))
                request.headers[login.header] = login.value
            try:
                response = self._client.send(request, stream=True)
                stack.callback(response.close)
                for part in _wire_form(response):
                    client.sendall(part)
            except httpx.HTTPError:
                client.sendall(b"HTTP/1.1 502 Bad Gateway\r\nContent-Length: 0\r\nConnection: close\r\n\r\n")

    def _write_trust(self, trusted: bytes) -> None:
        usage = x509.KeyUsage(False, False, False, False, False, True, True, False, False)  # it only signs
        authority = self._certificate("autodev sandbox", self._key, [x509.BasicConstraints(True, 0), usage])
        self.public.mkdir()
        (self.public / "all.pem").write_bytes(everything := trusted + b"\n" + authority.public_bytes(_PEM))
        certificates = enumerate(_readable(everything))
        named = [pkcs12.PKCS12Certificate(certificate, b"%d" % number) for number, certificate in certificates]
        protection = serialization.BestAvailableEncryption(_STORE_PASSWORD.encode())
        (self.public / "all.p12").write_bytes(pkcs12.serialize_java_truststore(named, protection))

    def context_for(self, name: str) -> ssl.SSLContext:
        with self._lock:
            if name not in self._contexts:
                key = ec.generate_private_key(ec.SECP256R1())
                certificate = self._certificate("index", key, [x509.SubjectAlternativeName([_general_name(name)])])
                secret = key.private_bytes(_PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
                (file := self._folder / "server.pem").write_bytes(secret + certificate.public_bytes(_PEM))
                self._contexts[name] = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
                self._contexts[name].load_cert_chain(file)
                file.unlink()
            return self._contexts[name]

    def _certificate(
        self, subject: str, key: ec.EllipticCurvePrivateKey, extensions: Iterable[x509.ExtensionType]
    ) -> x509.Certificate:
        now = datetime.now(UTC)
        builder = x509.CertificateBuilder(
            issuer_name=x509.Name.from_rfc4514_string("CN=autodev sandbox"),
            subject_name=x509.Name.from_rfc4514_string(f"CN={subject}"),
            public_key=key.public_key(),
            serial_number=x509.random_serial_number(),
            not_valid_before=now - timedelta(days=1),
            not_valid_after=now + timedelta(days=90),
        )
        for extension in extensions:
            builder = builder.add_extension(extension, critical=True)
        builder = builder.add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), critical=False)
        issuer = x509.AuthorityKeyIdentifier.from_issuer_public_key(self._key.public_key())
        return builder.add_extension(issuer, critical=False).sign(self._key, hashes.SHA256())


def _readable(bundle: bytes) -> set[x509.Certificate]:
    """A few old roots break today's rules for certificates."""
    found = set()
    for pem in re.findall(rb"(?s)-----BEGIN CERTIFICATE.*?END CERTIFICATE-----", bundle):
        with suppress(ValueError), warnings.catch_warnings(action="ignore"):
            found.add(x509.load_pem_x509_certificate(pem))
    return found


def _general_name(name: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ip_address(name))
    except ValueError:
        return x509.DNSName(name)


def _request(client: socket.socket, head: bytes, origin: str) -> httpx.Request:
    first, _, rest = head.partition(b"\r\n")
    method, target, _ = first.decode("ascii").split()
    headers = parse_headers(io.BytesIO(rest))
    size = int(headers.get("content-length", "0"))
    if not 0 <= size <= _MAX_BODY_BYTES:
        raise ValueError("the body is too large")
    with client.makefile("rb") as body:
        content = body.read(size)
    url = urlsplit(target)
    address = f"{origin}/{url.path.removeprefix('/')}" + (f"?{url.query}" if url.query else "")
    kept = [(name, value) for name, value in headers.items() if name.lower() not in _OF_ONE_CONNECTION]
    return httpx.Request(method, address, headers=kept, content=content)


def _covers(login: Login, url: httpx.URL) -> bool:
    """The same login often opens more of its server than the index, so it is sent only below the index's path."""
    steps_up = ".." in unquote(url.path).replace("\\", "/").replace(";", "/").split("/")
    return f"{url.path}/".startswith(unquote(urlsplit(login.url).path).rstrip("/") + "/") and not steps_up


def _wire_form(response: httpx.Response) -> Iterator[bytes]:
    has_body = response.request.method != "HEAD" and response.status_code not in (204, 304)
    chunked = has_body and "content-length" not in response.headers
    head = [b"HTTP/1.1 %d %s" % (response.status_code, response.reason_phrase.encode()), b"Connection: close"]
    head += [b"%s: %s" % pair for pair in response.headers.raw if pair[0].decode().lower() not in _OF_ONE_CONNECTION]
    yield b"\r\n".join([*head, *([b"Transfer-Encoding: chunked"] if chunked else []), b"", b""])
    for part in filter(None, response.iter_raw()):
        yield b"%x\r\n%s\r\n" % (len(part), part) if chunked else part
    if chunked:
        yield b"0\r\n\r\n"
