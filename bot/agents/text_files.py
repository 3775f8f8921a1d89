"""Changes the text of a file and nothing else about it: not its encoding, byte order mark, line ends or last newline.

An agent sees and writes UTF-8 with `\\n`. A change that cannot be made faithfully is refused.
"""

import difflib
import re
from dataclasses import dataclass

_BOM = "\ufeff"
_FOREIGN_BYTE = re.compile("[\udc80-\udcff]")  # how `surrogateescape` keeps a byte that is not UTF-8
_DECLARED = re.compile(r"""^\s*(?:#|//|<|@charset|/\*).*?(?:coding|charset)[=: ]\s*["']?([-\w.]+)""", re.MULTILINE)
_LEGACY = re.compile(r"latin|iso|cp\d|windows|shift|sjis|euc|gb|big5|koi|mac|(us-)?ascii", re.IGNORECASE)
_USE_A_COMMAND = "Change it with a command that writes its encoding"


class CannotChange(Exception):
    """The message follows the file's name, and is said back to the agent."""


@dataclass(frozen=True)
class TextFile:
    raw: str  # as it is on disk, without its byte order mark
    bom: str

    @classmethod
    def of(cls, data: bytes) -> "TextFile":
        if b"\0" in data[:8000] or data.startswith((b"\xff\xfe", b"\xfe\xff")):
            raise CannotChange(f"is a binary or UTF-16 file of {len(data):,} bytes. Only a command can work on it.")
        raw = data.decode(errors="surrogateescape")
        return cls(raw.removeprefix(_BOM), _BOM if raw.startswith(_BOM) else "")

    @property
    def text(self) -> str:
        """With `\\n` for every line end."""
        return self._line_end.sub("\n", self.raw)

    @property
    def shown(self) -> str:
        """With a byte that is not UTF-8 as `\\xe9`."""
        return self.text.encode(errors="surrogateescape").decode(errors="backslashreplace")

    def edited(self, old: str, new: str, everywhere: bool) -> tuple[bytes, int]:
        """The file with `old` replaced, and how many times it was. With a `\\r` in either, both are taken literally."""
        self._check_encoding(new)
        literal = "\r" in old + new and old in self.raw
        text = self.raw if literal else self.text
        if not literal:
            old, new = old.replace("\r\n", "\n"), new.replace("\r\n", "\n")
        if not (found := text.count(old)):
            raise CannotChange(f"does not hold `old`. Whitespace counts.{_nearest(old, self.shown)}")
        if found > 1 and not everywhere:
            raise CannotChange(f"holds `old` {found} times. Give more context, or set `everywhere`.")
        # In Shift JIS, GBK and Big5 the second byte of a character can look like a letter.
        if old[0] >= "@" and re.search(_FOREIGN_BYTE.pattern + re.escape(old), text):
            raise CannotChange("is not UTF-8, and `old` may begin inside a character. Begin it at a space or a line.")
        changed = text.replace(old, new)
        return self._encoded(changed if literal else self._with_line_ends(changed)), found

    def rewritten(self, text: str) -> bytes:
        """The file with all of its text replaced."""
        if _FOREIGN_BYTE.search(self.raw):
            raise CannotChange(
                f"is not UTF-8, so writing all of it would lose bytes. Use `edit`. Or: {_USE_A_COMMAND}."
            )
        if _declares_legacy_encoding(text):
            self._check_encoding(text)
        text = text.removeprefix(self.bom).replace("\r\n", "\n") if self.raw else text
        if self.raw and text:
            text = text.removesuffix("\n") + ("\n" if self.text.endswith("\n") else "")
        return self._encoded(self._with_line_ends(text))

    @property
    def _line_end(self) -> re.Pattern[str]:
        """A lone `\\r` ends a line only in a file that has no `\\n`."""
        return re.compile("(?<!\r)\r*\n" if "\n" in self.raw else "\r")

    def _check_encoding(self, added: str) -> None:
        if not added.isascii() and (_FOREIGN_BYTE.search(self.raw) or _declares_legacy_encoding(self.raw)):
            raise CannotChange(
                f"is not UTF-8, so only ASCII can be added to it here. {_USE_A_COMMAND}, or use escapes."
            )

    def _with_line_ends(self, text: str) -> str:
        """Lines that stay keep their ends, and a new line gets the end of the one in its place."""
        ends = self._line_end.findall(self.raw)
        if len(set(ends)) < 2:
            return text.replace("\n", ends[0]) if ends else text
        *lines, last = text.split("\n")
        matcher = difflib.SequenceMatcher(None, self.text.split("\n")[:-1], lines)
        for _, start, stop, first, after in matcher.get_opcodes():
            for offset in range(after - first):
                lines[first + offset] += ends[max(min(start + offset, stop - 1), 0)]
        return "".join(lines) + last

    def _encoded(self, raw: str) -> bytes:
        return (self.bom + raw).encode(errors="surrogateescape")


def _declares_legacy_encoding(text: str) -> bool:
    """As in `# coding: latin-1` or `<?xml encoding="ISO-8859-1"?>`. The file may hold only ASCII so far."""
    declared = _DECLARED.search(text[:1024])
    return bool(declared and _LEGACY.match(declared[1]))


def _nearest(old: str, text: str) -> str:
    lines = [line[:200] for line in text.split("\n")[:20_000]]
    close = difflib.get_close_matches(old.strip("\n").partition("\n")[0][:200], lines, n=1)
    if not close:
        return " Read the file again."
    at = lines.index(close[0])
    return f" The nearest text is at line {at + 1}:\n" + "\n".join(text.split("\n")[at : at + old.count("\n") + 1])
