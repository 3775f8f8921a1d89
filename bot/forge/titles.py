"""Learns how a repository words its commit subjects, and words a title the same way."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

MAJORITY = 0.5  # of the recent subjects, for something to be a habit
MIN_SUBJECTS = 3

# What projects call each kind of change. The first name is that of Conventional Commits, and the last two
# are its emoji.
_KINDS = {
    "feat": ("feat", "feature", "enh", "add", "new", "✨", ":sparkles:"),
    "fix": ("fix", "bug", "bugfix", "🐛", ":bug:"),
    "docs": ("docs", "doc", "documentation", "📝", ":memo:"),
    "test": ("test", "tests", "tst", "✅", ":white_check_mark:"),
    "perf": ("perf", "performance", "⚡", "⚡️", ":zap:"),
    "refactor": ("refactor", "ref", "maint", "mnt", "cln", "♻️", ":recycle:"),
    "chore": ("chore", "build", "ci", "style", "revert", "maint", "mnt", "🔧", ":wrench:"),
}
_WORDS = {
    "fix": r"\b(fix|bug|crash|wrong|broken|fail|incorrect|regression|leak|cannot|can't|does ?n[o']t|correct|repair)",
    "perf": r"\b(speed|faster|slow|optimi[sz]e|performance)",
    "refactor": r"^(refactor|rename|move|extract|simplify|split|tidy|clean|inline|replace)\b",
    "chore": r"^(bump|upgrade|remove|delete|drop)\b",
}
# Each way to write a prefix, and how to recognise it.
_FORMS = {
    "{}: ": re.compile(r"([\w./,*{} -]{1,40}?)(?:\([^)]*\))?!?: +(.+)"),
    "[{}] ": re.compile(r"\[([^\]]{1,40})\]:? *(.+)"),
    "{} ": re.compile(r"(:\w+:|[\u2190-\u2bff\U0001f000-\U0001faff]\ufe0f?) *(.+)"),
}
_DOCS, _TESTS = re.compile(r"(?i)(^|/)docs?/|\.(md|rst|adoc)$"), re.compile(r"(?i)(^|[/_.])(tests?|specs?)([/_.]|$)")


@dataclass(frozen=True)
class Habit:
    form: str = ""  # of the prefix, if subjects have one
    prefixes: tuple[str, ...] = ()  # the commonest first
    lower_case: bool = False  # after the prefix
    full_stop: bool = False

    @property
    def names_kinds(self) -> bool:
        """Whether the prefix says what kind of change it is, rather than where it is."""
        used = {prefix.lower() for prefix in self.prefixes[:12]}
        kinds = {kind for kind, names in _KINDS.items() if used.intersection(names)}
        return self.form == "{} " or self.is_conventional or (len(kinds) > 1 and bool(kinds & {"feat", "fix"}))

    def has_prefix(self, title: str) -> bool:
        match = _FORMS[self.form].fullmatch(title) if self.form else None
        if match and self.names_kinds:
            return match[1] in self.prefixes or (self.is_conventional and match[1] in CONVENTIONAL.prefixes)
        return bool(match)

    @property
    def is_conventional(self) -> bool:
        usual = [prefix in CONVENTIONAL.prefixes for prefix in self.prefixes[:5]]
        return self.form == CONVENTIONAL.form and sum(usual) > len(usual) / 2


CONVENTIONAL = Habit("{}: ", (*_KINDS, "build", "ci", "style", "revert"), lower_case=True)


def habit_of(messages: Iterable[str]) -> Habit:
    subjects = list(filter(None, map(_subject, messages)))
    if len(subjects) < MIN_SUBJECTS:
        return Habit()
    unprefixed = [subject for subject in subjects if not any(each.fullmatch(subject) for each in _FORMS.values())]
    form, prefixes, rests = "", Counter[str](), unprefixed
    for candidate, pattern in _FORMS.items():
        matches = list(filter(None, map(pattern.fullmatch, subjects)))
        if len(matches) >= MAJORITY * len(subjects):
            form, prefixes, rests = candidate, Counter(match[1] for match in matches), [match[2] for match in matches]
            break
    return Habit(
        form,
        tuple(prefix for prefix, _ in prefixes.most_common()),
        lower_case=sum(rest[0].islower() for rest in rests) > MAJORITY * len(rests),
        full_stop=sum(rest.endswith(".") for rest in rests) > MAJORITY * len(rests),
    )


def styled(title: str, habit: Habit, paths: Sequence[str], tags: Collection[str] = ()) -> str:
    """The title in the repository's habit. One that has the usual prefix already is left alone."""
    if not title or habit.has_prefix(title) or habit == Habit():
        return title
    if habit.form and (label := re.match(r"(?i)\[?(bug|feature|feat|fix)( request| report)?(\]:?|:) +(?=\S)", title)):
        title, tags = title[label.end() :], [label[1], *tags]  # as issue templates begin a title
    if re.match(r"[A-Za-z][a-z']*(\s|$)", title):  # not a name such as `HTTPError` or `parse()`
        title = (title[0].lower() if habit.lower_case else title[0].upper()) + title[1:]
    title = title.removesuffix(".") + ("." if habit.full_stop and title[-1] not in "?!" else "")
    prefix = _area_prefix(habit, paths)
    if habit.is_conventional or (habit.names_kinds and prefix not in habit.prefixes[:3]):
        prefix = _kind_prefix(habit, _kind(title, paths, tags))
    return habit.form.format(prefix) + title if prefix else title


def _subject(message: str) -> str:
    """As its author wrote it. GitHub puts a merged pull request's title on the third line."""
    lines = [line.strip() for line in message.split("\n") if line.strip()]
    if lines and lines[0].startswith("Merge pull request"):
        lines = lines[1:]
    if not lines or re.match(r"Merge |Revert |(Release |Version )?v?\d+\.\d+", lines[0]):
        return ""
    return re.sub(r"( \(#\d+\))+$", "", lines[0])


def _kind(title: str, paths: Sequence[str], tags: Collection[str]) -> str:
    if paths and all(map(_DOCS.search, paths)):
        return "docs"
    if paths and all(map(_TESTS.search, paths)):
        return "test"
    tagged = (kind for kind, names in _KINDS.items() for tag in tags if tag.lower() in names)
    if re.match(r"(?i)(add|support|allow|implement)\b", title):
        return next(tagged, "feat")
    worded = (kind for kind, words in _WORDS.items() if re.search(words, title.lower()))
    return next(tagged, None) or next(worded, "feat")


def _kind_prefix(habit: Habit, kind: str) -> str:
    if habit.is_conventional:
        return kind
    seen = (prefix for prefix in habit.prefixes if prefix.lower() in _KINDS[kind])
    if habit.form == "{} ":
        return next(seen, _KINDS[kind][-1 if habit.prefixes[0].startswith(":") else -2])
    return next(seen, kind.upper() if habit.prefixes[0].isupper() else kind)


def _area_prefix(habit: Habit, paths: Sequence[str]) -> str:
    """The most exact of the prefixes in use that names a changed file's place, or else that file's folder."""
    if not (habit.form and paths) or any(re.search(r"-\d+$", prefix) for prefix in habit.prefixes[:1]):
        return ""  # a ticket's number cannot be guessed
    code = [path for path in paths if not (_DOCS.search(path) or _TESTS.search(path))]
    path = PurePosixPath((code or paths)[0])
    place = f"/{path.parent}/{path.stem}/".lower()
    used = [prefix for prefix in habit.prefixes if f"/{prefix.lower()}/" in place]
    folder = path.parent.name if path.parent.name not in ("", "src", "lib") else path.stem
    return max(used, key=lambda prefix: place.rfind(prefix.lower()) + len(prefix), default=folder)
