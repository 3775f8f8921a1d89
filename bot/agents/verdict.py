"""Reading a result out of what an agent said. Anything doubtful is refused: a guess could be an approval."""

import json
import re
from collections.abc import Iterator

from pydantic import JsonValue, ValidationError

from bot.engine.result import Result

_OBJECT_START = re.compile(r'\{\s*"')
_RESULT_KEY = re.compile(r'"(?:outcome|status|summary|output)"\s*:')
_LABEL = r"(?:final\s+)?(?:verdict|outcome|result|decision|risk)"


class Unusable(Exception):
    """The answer holds no result. The message is said back to the agent."""


def read_result(answer: JsonValue, outcomes: tuple[str, ...]) -> Result:
    """The result in an object, or in a reply's text."""
    return _from_text(answer, outcomes) if isinstance(answer, str) else _from_object(answer)


def _from_object(answer: JsonValue) -> Result:
    if not isinstance(answer, dict):
        raise Unusable("The result must be one JSON object.")
    try:
        return Result.model_validate({key: value for key, value in answer.items() if value is not None})
    except ValidationError as error:
        faults = (f"`{'.'.join(map(str, fault['loc']))}`: {fault['msg']}" for fault in error.errors()[:10])
        raise Unusable(f"The result is malformed. {'; '.join(faults)}.") from None


def _from_text(text: str, outcomes: tuple[str, ...]) -> Result:
    results = [_from_object(found) for found in _objects(text)]
    stated = _stated_outcomes(text, outcomes)
    if len(stated | {result.outcome for result in results}) > 1 or len({result.status for result in results}) > 1:
        raise Unusable("The reply holds verdicts that disagree. Give exactly one.")
    if results:
        return results[-1]
    if stated:
        return Result(outcome=stated.pop(), summary=text.strip(), output={"text": text})
    if text.strip() and outcomes == ("complete",):
        return Result(summary=text.strip(), output={"text": text})
    raise Unusable(f"The reply gives no outcome. Give exactly one of: {', '.join(outcomes)}.")


def _objects(text: str) -> Iterator[JsonValue]:
    """The outermost JSON objects that are meant as results."""
    decoder, at = json.JSONDecoder(), 0
    while start := _OBJECT_START.search(text, at):
        try:
            found, at = decoder.raw_decode(text, start.start())
        except (ValueError, RecursionError):
            if _RESULT_KEY.search(text, start.start()):
                raise Unusable("The result is cut short or is not valid JSON. Give it again, whole.") from None
            return
        if found.keys() & {"outcome", "status", "summary", "output"}:
            yield found


def _stated_outcomes(text: str, outcomes: tuple[str, ...]) -> set[str]:
    """Outcomes that stand alone on a line, such as `**Verdict: pass**`.

    A labelled line that goes on (`Verdict: pass, unless...`) decides nothing, but still contradicts another verdict.
    """
    alone, begun = set(), set()
    for line in text.splitlines():
        words = " ".join(re.sub(r"[\s*_`#]+", " ", line).split())
        for outcome in outcomes:
            name = re.escape(outcome.replace("_", " "))
            if re.fullmatch(rf"(?:{_LABEL} ?: ?)?{name} ?[.!]?", words, re.IGNORECASE):
                alone.add(outcome)
            elif re.search(rf"\b{_LABEL} ?: ?{name}\b", words, re.IGNORECASE):
                begun.add(outcome)
    return alone | begun if alone else set()
