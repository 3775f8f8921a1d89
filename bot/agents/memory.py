"""Searches the memory's pages. There is no index, because people edit the pages and a scan is quick enough."""

import math
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

from bot.text import clip_middle

# Agents wrote these before anybody approved the change, so they are given only to those who search.
ON_REQUEST = ("plans/", "reviews/")
NOTES = "notes/"
# How the parts of a note are headed that are not a maintainer's own words, and so set no rule.
AGENT_ASKED, ISSUE_AUTHOR = "An agent asked", "The issue's author"

MAX_PAGES = 6
_MAX_RULES = 20
_PAGE_SIZE = 4_000  # characters
_RELATED = 0.3  # the least score: about one telling word shared with a title of ten
_MAX_WORDS = 40
_DETAIL, _BODY = 0.4, 0.5  # what a word counts for outside the subject of a topic, and outside the head of a page
_SHORT = 400  # bytes; a word in a longer body says less about its page
_COMMON = 20  # a word counts in full until it is on more than one page in this many

_RULE = re.compile(
    r"\b(always|never|from now on|in (the )?future|going forward|as a rule|in general|(do not|don't) ever"
    r"|by convention|our (convention|policy|style)"
    r"|in this (repo|repository|project|codebase)|we (do not|don't|prefer|use|avoid)|please (do not|don't) use"
    r"|(every|all|each|any) .{1,60} (must|should|needs?|ha(s|ve) to)|\w{2,}[^\Ws]s (must|should|need to|have to))\b"
    r"|一律|总是|以后|永远",
    re.IGNORECASE,
)
_ONE_CASE = re.compile(
    r"^(this|that|these|the|it|here|never mind)\b|\bis (always|never)\b|(should|must|don't use) .*\bhere\b"
    r"|\b(this (change|line|function|one|case|test|pr)|now)\b(?<!from now)|\?$",
    re.IGNORECASE,
)
_SENTENCE_END = re.compile(r"(?<=[.!?])(?<!e\.g\.)(?<!i\.e\.)\s+|(?<=。)|\n")
_CODE_OR_QUOTE = re.compile(r"(?s:```.*?```)|^>.*", re.MULTILINE)
_QUOTATION = re.compile(r"^(`{3,})text\n(.*?)\n\1$", re.DOTALL | re.MULTILINE)
_KNOWN_FILE = re.compile(r"(changelog|readme|licen[sc]e|contributing|makefile|dockerfile)\b")
_WORD = re.compile(r"(?P<unspaced>[\u3040-\u30ff\u3400-\u9fff]+)|[^\W_\u3040-\u30ff\u3400-\u9fff]{3,}")
_ENDING = re.compile(r"(?<=\w{4})(?:ations?|ing|ies|e[ds]?|y)$|(?<=\w\w[^s])s$")
_SPACED = bytes(byte if byte > 127 or chr(byte).isalnum() else 32 for byte in range(256))
_STOP_WORDS = """
    about add after all allow also and any are bad before bug but call can case change code could create does don each
    error fail file fix for from function get give has have how implement improve index init instead into issue its just
    lib like main make method mod more must need new none not now only option our please readme changelog remove return
    set should some spec src support tag test text than that the their them then there this too update use used user
    using value want was what when where which while why will with without work would you
"""


@dataclass(frozen=True)
class Topic:
    """What a run is about."""

    subject: str = ""  # its title, its tags and the names of its files
    detail: str = ""
    files: tuple[str, ...] = ()  # that it is planned to change, or has changed


class Memory:
    def __init__(self, pages: Mapping[str, str]) -> None:
        self.pages = pages

    def related(self, topic: Topic) -> dict[str, str]:
        """The pages that an agent is given unasked. Maintainers' own words come first."""
        scores = self._scores(topic, [name for name in self.pages if not name.startswith(ON_REQUEST)])
        close = [name for name in _ranked(scores) if scores[name] >= _RELATED]
        close.sort(key=lambda name: not name.startswith(NOTES))
        return {name: self.pages[name] for name in close[:MAX_PAGES]}

    def rules(self, topic: Topic) -> list[str]:
        """The standing rules in maintainers' notes, on any subject. If there are too many, the closest and newest."""
        names = [name for name in self.pages if name.startswith(NOTES)]
        stated = {name: rules for name in names if (rules := rules_on(self.pages[name]))}
        scores = dict.fromkeys(stated, 0.0) | self._scores(topic, list(stated))
        return list(dict.fromkeys(rule for name in _ranked(scores) for rule in stated[name]))[:_MAX_RULES]

    def naming(self, paths: Iterable[str]) -> dict[str, str]:
        """The notes in which a maintainer speaks of one of these files, newest first."""
        names = {path.rpartition("/")[2].casefold() for path in paths}
        # `CHANGELOG.md` and its like go by their first word, and other files by their whole name.
        words = {found[1] if (found := _KNOWN_FILE.match(name)) else name for name in names if len(name) > 3}
        if not words:
            return {}
        mention = re.compile(rf"(?<![a-z0-9_])({'|'.join(map(re.escape, words))})", re.IGNORECASE)
        notes = sorted((name for name in self.pages if name.startswith(NOTES)), reverse=True)
        found_in = [name for name in notes if mention.search(_maintainers_words(self.pages[name]))]
        return {name: self.pages[name] for name in found_in[:MAX_PAGES]}

    def find(self, query: str) -> list[str]:
        """The names of the pages that hold any of these words, best first."""
        return _ranked(self._scores(Topic(query), list(self.pages)))

    def search(self, query: str) -> str:
        """For an agent: one page whole, if the query is its name, or else the best few."""
        if query.strip() in self.pages:
            return self.pages[query.strip()]
        return "\n\n".join(f"{_label(name)}\n{shortened(self.pages[name])}" for name in self.find(query)[:MAX_PAGES])

    def whole(self) -> str:
        """Every page in one text, for an agent that brings its own search."""
        return "\n\n".join(f"{_label(name)}\n{text}" for name, text in self.pages.items())

    def _scores(self, topic: Topic, names: list[str]) -> dict[str, float]:
        weights = dict.fromkeys(_stems(topic.detail), _DETAIL) | dict.fromkeys(_stems(topic.subject), 1.0)
        length = math.hypot(*weights.values())
        parts = [(name, *self._parts[name]) for name in names]
        scores: dict[str, float] = {}
        for stem, weight in weights.items():
            found = {name: place for name, head, body in parts if (place := _place(stem, head, body))}
            rarity = min(math.log((len(names) + _COMMON) / max(len(found), 1), _COMMON), 1)
            for name, place in found.items():
                scores[name] = scores.get(name, 0) + weight * rarity * place / length
        return scores

    @cached_property
    def _parts(self) -> dict[str, tuple[bytes, bytes]]:
        """Each page's head, which ends at its first section, and its body."""
        split = ((name, text.partition("\n## ")) for name, text in self.pages.items())
        return {
            name: (_spaced(head[: _SHORT * 2]), _spaced(head[_SHORT * 2 :] + "\n" + body))
            for name, (head, _, body) in split
        }


def rules_in(text: str) -> list[str]:
    """The sentences that are worded as a rule for every change, such as "Changelog entries must name the issue"."""
    sentences = (each.strip().removeprefix("- ") for each in _SENTENCE_END.split(_CODE_OR_QUOTE.sub("", text)))
    return [each for each in sentences if len(each) <= 400 and _RULE.search(each) and not _ONE_CASE.search(each)]


def rules_on(page: str) -> list[str]:
    return rules_in(_maintainers_words(page))


def quotations(page: str) -> list[str]:
    """The texts that a page quotes, or all of a page that quotes none."""
    return [text for _, text in _QUOTATION.findall(page)] or [page]


def _maintainers_words(page: str) -> str:
    """A page of notes without its head, and without what others said."""
    _, *sections = re.split(r"^## ", page, flags=re.MULTILINE)
    theirs = [each for each in sections if not re.match(f"{AGENT_ASKED}|.*{ISSUE_AUTHOR}", each)]
    return "\n".join(text for each in (theirs if sections else [page]) for text in quotations(each))


def _label(name: str) -> str:
    return f"[{name}: written before any person had reviewed it]" if name.startswith(ON_REQUEST) else f"[{name}]"


def shortened(page: str) -> str:
    return clip_middle(page, _PAGE_SIZE)


def file_words(paths: Iterable[str]) -> str:
    """Folders and suffixes are shared by files that have nothing to do with each other."""
    return " ".join(path.rstrip("/").rpartition("/")[2].lstrip(".").partition(".")[0] for path in paths)


def _ranked(scores: Mapping[str, float]) -> list[str]:
    """Among equals the newest is first, since a page's name holds its month."""
    return sorted(scores, key=lambda name: (scores[name], name), reverse=True)


def _place(stem: bytes, head: bytes, body: bytes) -> float:
    if stem in head:
        return 1
    return _BODY * min(math.sqrt(_SHORT / len(body)), 1) if stem in body else 0


def _spaced(text: str) -> bytes:
    return b" " + text.casefold().encode(errors="replace").translate(_SPACED)


def _stems(text: str) -> list[bytes]:
    """What to look for in a spaced text."""
    stems = dict.fromkeys(stem for stem in _all_stems(text[:10_000]) if stem not in _STOP_STEMS)
    return [stem.encode(errors="replace") for stem in stems][:_MAX_WORDS]


def _all_stems(text: str) -> Iterator[str]:
    for match in _WORD.finditer(text.casefold()):
        if run := match["unspaced"]:  # Chinese and Japanese put no space between words
            yield from (run[at : at + 2] for at in range(max(len(run) - 1, 1)))
        elif not match[0].isdecimal():
            yield f" {_ENDING.sub('', match[0])}"


_STOP_STEMS = frozenset(_all_stems(_STOP_WORDS))
