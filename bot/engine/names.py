"""Names that are safe on any disk and in any git ref."""

import hashlib
import re

PLAIN = re.compile(r"[a-z0-9][a-z0-9_-]{0,63}")


def safe_name(id: str) -> str:
    """One path or ref component for an id. Different ids get different names, even where case is ignored."""
    if PLAIN.fullmatch(id) and "--" not in id:
        return id
    hint = "-".join(re.findall(r"[a-z0-9]+", id.lower()))[:40].rstrip("-") or "id"
    digest = hashlib.sha256(id.encode(errors="surrogatepass")).hexdigest()[:12]
    return f"{hint}--{digest}"  # no plain name holds `--`
