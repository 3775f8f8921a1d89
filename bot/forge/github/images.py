"""Fetches the images that a person pasted into an issue, a comment or a review."""

import re
from html import unescape
from urllib.parse import urljoin, urlsplit

from bot.forge.github.api import TIMEOUT, Api
from bot.forge.snapshot import Image

MAX_IMAGE_BYTES = 3_500_000  # in base64, that is just under the 5 MB that model providers take
_MEDIA_TYPES = ("image/png", "image/jpeg", "image/gif", "image/webp")
_SOURCE = re.compile(r'<img\b(?![^>]*\bclass="emoji")[^>]*?\ssrc="([^"]+)"')
_STORAGE = re.compile(r"[\w.-]+\.githubusercontent\.com|github-production-[\w-]+\.s3\.amazonaws\.com")
_MAX_REDIRECTS = 3


def images_in(api: Api, path: str, limit: int) -> list[Image]:
    """In a private repository only the HTML that GitHub renders has addresses that work, and for minutes only."""
    reply = api.get(path, expect=(404, 410), accept="html")
    addresses = list(dict.fromkeys(map(unescape, _SOURCE.findall((reply.ok and reply.data.get("body_html")) or ""))))
    fetched = [_download(address, api.address.server) for address in addresses[:limit]]
    return fetched + [Image(problem="there are too many")] * len(addresses[limit:])


def _download(address: str, server: str) -> Image:
    """No token is sent, and no host but GitHub's own is asked, also after a redirect."""
    import httpx

    try:
        for _ in range(_MAX_REDIRECTS + 1):
            if not _is_githubs(address, server):
                return Image(problem="it is not stored on GitHub")
            with httpx.stream("GET", address, timeout=TIMEOUT) as response:
                if response.has_redirect_location:
                    address = urljoin(address, response.headers["location"])
                    continue
                media_type = response.raise_for_status().headers.get("content-type", "").partition(";")[0]
                if media_type not in _MEDIA_TYPES:
                    return Image(problem="it is not a PNG, JPEG, GIF or WebP file")
                data = b""
                for chunk in response.iter_bytes(1 << 20):
                    if len(data := data + chunk) > MAX_IMAGE_BYTES:
                        return Image(problem=f"it is larger than {MAX_IMAGE_BYTES / 1e6} MB")
                return Image(media_type, data)
    except (httpx.HTTPError, httpx.InvalidURL, ValueError):
        pass
    return Image(problem="it could not be downloaded")


def _is_githubs(address: str, server: str) -> bool:
    place, home = urlsplit(address), urlsplit(server)
    host = place.hostname or ""
    is_ours = host == home.hostname or host.endswith(f".{home.hostname}")
    return place.scheme in ("https", home.scheme) and (is_ours or bool(_STORAGE.fullmatch(host)))
