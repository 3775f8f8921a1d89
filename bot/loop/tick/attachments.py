"""Gives agents what a text points at: the images in it, and the issues and pull requests that it refers to."""

from base64 import b64encode
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

from bot.engine.events import Recorded
from bot.forge.commands import commands
from bot.forge.feedback import references
from bot.forge.markup import IMAGE, fit, strip_invisible
from bot.forge.snapshot import Comment, Topic
from bot.journal.journal import Journal
from bot.loop.facts import facts_of
from bot.loop.run_state import requirement_input, requirement_of
from bot.loop.tick.context import Tick

MAX_IMAGES, MAX_LINKED = 5, 5  # for one requirement, or one round of review
MAX_IMAGE_DATA = 8_000_000  # characters of base64 in one event. GitHub takes no journal of over 100 MB.
MAX_LINKED_COMMENTS = 20  # the newest of each
MAX_TEXT_LENGTH = 20_000
NOT_VOUCHED_FOR = "No maintainer has vouched for its description as it reads now."

Attachments = dict[str, list[Any]]  # under `images`, `images_not_shown` and `linked`


@dataclass(frozen=True)
class Source:
    """A text that a maintainer wrote or vouched for."""

    text: str
    origin: Comment | int | None  # a comment, the description of an issue or pull request, or a file
    written: float | None  # when a maintainer wrote it, or 0 if that is unknown. None if it is somebody else's

    @property
    def name(self) -> str:
        return f"a comment by {self.origin.author}" if isinstance(self.origin, Comment) else "the description"


def shown_text(tick: Tick, body: str) -> str:
    """What a reader of the page sees, with no secret in it."""
    return fit(tick.redactor.text(tick.conversation.shown(body)), MAX_TEXT_LENGTH)


def attachments(tick: Tick, sources: Sequence[Source], known: Collection[int] = ()) -> Attachments:
    """`known` are the issues and pull requests that the agent has already."""
    found = _images(tick, sources) | {"linked": _linked(tick, sources, known)}
    return {name: items for name, items in found.items() if items}


def attach(tick: Tick, journal: Journal, sources: Sequence[Source]) -> None:
    """Adds to a run's requirement. Where there are too many images, the newest are kept."""
    run, requirement = journal.run, requirement_input(journal.run)
    linked = [each["number"] for each in requirement.get("linked", ())]
    if len(linked) >= 2 * MAX_LINKED:
        linked += [number for source in sources for number in references(source.text, tick.project.links.home)]
    if added := attachments(tick, sources, [*linked, *facts_of(run).numbers]):
        for name, items in added.items():
            kept = [item for item in requirement.get(name, ()) if item not in items]
            added[name] = [*kept, *items][-2 * MAX_IMAGES :]
        while _size(added.get("images", ())) > MAX_IMAGE_DATA:
            del added["images"][0]
        tick.append(journal, Recorded(input={**run.input, "requirement": requirement | added}))


def follow_references(tick: Tick, journal: Journal) -> None:
    """Gives a backlog entry the issues and pull requests that it refers to."""
    if facts_of(journal.run).origin == "backlog":
        entry = requirement_of(journal.run)
        attach(tick, journal, [Source("\n".join([entry.title, entry.body, *entry.acceptance]), None, written=0)])


def _images(tick: Tick, sources: Sequence[Source]) -> Attachments:
    images: list[Any] = []
    not_shown = []
    for source in sources:
        if source.origin is None or IMAGE not in source.text:
            continue
        for number, image in enumerate(tick.conversation.images(source.origin, MAX_IMAGES - len(images)), 1):
            name = f"image {number} in {source.name}"
            given = {"name": name, "media_type": image.media_type, "data": b64encode(image.data).decode()}
            is_full = _size([*images, given]) > MAX_IMAGE_DATA
            if problem := image.problem or ("the images are too large together" if is_full else ""):
                not_shown.append(f"No agent saw {name}: {problem}.")
            else:
                images.append(given)
    return {"images": images, "images_not_shown": not_shown}


def _size(images: Sequence[Any]) -> int:
    return sum(len(image["data"]) for image in images)


def _linked(tick: Tick, sources: Sequence[Source], known: Collection[int]) -> list[Any]:
    home, pointed = tick.project.links.home, dict[int, float | None]()
    for source in sources if home else ():
        for number in references(source.text, home):
            if number not in known and pointed.get(number) is None:
                pointed[number] = source.written
    return [linked_topic(tick, number, when) for number, when in list(pointed.items())[:MAX_LINKED]]


def is_vouched_for(tick: Tick, topic: Topic, pointed_at: float | None) -> bool:
    """Whether a maintainer wrote its description, or referred to it as it reads now."""
    if pointed_at is not None:
        existed = not pointed_at or topic.created_at <= pointed_at
        if existed and (topic.edited_at is None or topic.edited_at < pointed_at):
            return True
    return tick.conversation.can_write(topic.author)


def linked_topic(tick: Tick, number: int, pointed_at: float | None) -> dict[str, Any]:
    """Maintainers' words are given. An outsider's description is given as it read when a maintainer referred to it."""
    if not (topic := tick.conversation.topic(number)):
        return {"number": number, "withheld": "There is no such issue or pull request."}
    given: dict[str, Any] = {"number": number, "state": topic.state, "by": topic.author}
    if is_vouched_for(tick, topic, pointed_at):
        given |= {"title": tick.redactor.text(strip_invisible(topic.title)), "body": shown_text(tick, topic.body)}
    else:
        given["withheld"] = NOT_VOUCHED_FOR
    recent = tick.conversation.comments(number)[-MAX_LINKED_COMMENTS:]
    said = [each for each in recent if tick.conversation.can_write(each.author) and not commands(each.body)]
    return given | {"comments": [{"by": each.author, "text": shown_text(tick, each.body)} for each in said]}
