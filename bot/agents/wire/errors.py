"""Which of a provider's errors are worth another try."""

import json
import re
import time
from collections.abc import Mapping
from email.utils import parsedate_to_datetime

from bot.agents.wire.protocol import Json

_NO_MONEY = re.compile(r"enforced_spend_limit_reached|credit_balance_exhausted|insufficient_quota|billing_error")
_FULL = re.compile(
    r"context_length_exceeded|(prompt|input) is too long|maximum (context|prompt) length|exceed_context_size_error"
    r"|exceed context limit|exceeds the (context window|maximum number of tokens)|request_too_large",
    re.IGNORECASE,
)
_OUR_FAULT = re.compile(r"invalid_request_error|invalid_prompt|authentication_error|permission_error|not_found_error")


class ProviderError(Exception):
    """The lane gave no reply. Only this is a reason to fall back."""

    def __init__(self, reason: str, *, retry: bool = False, after: float | None = None) -> None:
        super().__init__(reason)
        self.retry = retry
        self.after = after


class Refused(ProviderError):
    """The key is wrong or has no money behind it. No request can succeed."""


class ContextFull(ProviderError):
    """The conversation no longer fits."""


class Rejected(ProviderError):
    """The server does not accept the request as it is."""

    def __init__(self, reason: str, body: str) -> None:
        super().__init__(reason)
        self.body = body


class Unreachable(ProviderError):
    """There was no connection, so nothing was sent."""


class Malformed(ProviderError):
    """The reply is not in the lane's wire format."""


def cut_off() -> ProviderError:
    return ProviderError("the stream ended in the middle of the reply", retry=True)


def from_response(status: int, headers: Mapping[str, str], body: str) -> ProviderError:
    reason = f"HTTP {status}: {_brief(body)}"
    if status in (401, 402, 403):
        return Refused(reason)
    usual = status in (408, 409, 429) or status >= 500
    retry = {"true": True, "false": False}.get(headers.get("x-should-retry", ""), usual)
    if error := _by_wording(body, reason):
        return error
    # OpenRouter answers 404, and llama.cpp 500, to an image for a model that cannot see.
    if (status in (400, 404, 422) and not retry) or "image input is not supported" in body:
        return Rejected(reason, body)
    return ProviderError(reason, retry=retry, after=_retry_after(headers))


def from_event(event: Json) -> ProviderError | None:
    """The error that an event of a 200 stream carries, if any."""
    response = event.get("response")
    error = event.get("error") or (response.get("error") if isinstance(response, dict) else None)
    if not error and event.get("type") not in ("error", "response.failed") and event.get("object") != "error":
        return None
    body = json.dumps(error or event)
    reason = f"error in the stream: {_brief(body)}"
    return _by_wording(body, reason) or ProviderError(reason, retry=not _OUR_FAULT.search(body))


def _by_wording(body: str, reason: str) -> ProviderError | None:
    if _NO_MONEY.search(body):
        return Refused(reason)
    return ContextFull(reason) if _FULL.search(body) else None


def _brief(body: str) -> str:
    return " ".join(body[:500].split())


def _retry_after(headers: Mapping[str, str]) -> float | None:
    try:
        if "retry-after-ms" in headers:
            seconds = float(headers["retry-after-ms"]) / 1000
        elif (value := headers["retry-after"])[:1].isdigit():
            seconds = float(value)
        else:
            seconds = parsedate_to_datetime(value).timestamp() - time.time()
    except (KeyError, ValueError, OverflowError):
        return None
    return seconds if seconds > 0 else None
