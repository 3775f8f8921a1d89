"""Markdown reduced to what its page shows. A real parser decides, since a trick lives where two readers disagree."""

import re
from collections.abc import Iterator, Sequence
from html import escape, unescape

from markdown_it import MarkdownIt
from markdown_it.token import Token

from bot.forge.markup import IMAGE
from bot.journal.markdown import fenced

# Emphasis hides nothing, so it is left as it was typed.
_PARSER = MarkdownIt("commonmark").enable("table").disable("emphasis")
_HTML = re.compile(
    r"""<!--(?:-?>|.*?(?:--!?>|\Z))|<[!?][^>]*+>?|</?[a-zA-Z](?:=\s*+"[^"]*+"?|=\s*+'[^']*+'?|[^>])*+>?""", re.S
)
_FOOTNOTE = re.compile(r"(?ms)^\[\^[^\]\n]{1,999}\]:.*")  # GitHub leaves out one that nothing refers to
_LANGUAGE = re.compile(r"\s*([\w+#-]{1,16})(?!\S)")
_PUNCTUATION = {"th_close": " | ", "td_close": " | ", "tr_open": "| ", "hr": "---"}


def rendered_text(markdown: str) -> str:
    # Tags go last and over the whole page, because a comment may open in one block and close in another.
    page = "".join(_blocks(_PARSER.parse(markdown)))
    return unescape(_HTML.sub(_tag_text, page))


def _tag_text(tag: re.Match[str]) -> str:
    name = re.match(r"<(\w*)", tag[0].lower())
    return {"br": "\n", "img": IMAGE}.get(name[1], "") if name else ""


def _blocks(tokens: Sequence[Token]) -> Iterator[str]:
    margins: list[str] = []
    bullets = ""  # the margin of the next line, when it begins list items
    row, footnote = 0, False
    for token in tokens:
        if token.type in ("list_item_open", "blockquote_open"):
            mark = escape(f"{token.info}{token.markup} ")
            bullets = (bullets or "".join(margins)) + mark
            margins.append(mark if token.type == "blockquote_open" else " " * len(mark))
        elif token.type in ("list_item_close", "blockquote_close"):
            margins.pop()
            bullets = ""
        elif not (footnote and token.type == "code_block") and (text := _text(token)):
            margin = "".join(margins)
            if token.map and token.map[0] >= row:
                yield ("\n\n" if token.map[0] > row else "\n") + (bullets or margin)
                row, bullets = token.map[1], ""
            yield text.replace("\n", f"\n{margin}")
        if token.type == "inline":
            footnote = bool(_FOOTNOTE.search(token.content))


def _text(token: Token) -> str:
    match token.type:
        case "inline":
            return _FOOTNOTE.sub("", "".join(_spans(token.children or ())))
        case "html_block":
            return token.content.rstrip("\n")
        case "heading_open":
            return "#" * int(token.tag[1]) + " "
        case "fence" | "code_block":
            language = _LANGUAGE.match(token.info)  # the rest of that line is never shown
            return escape(fenced(token.content.removesuffix("\n"), language[1] if language else ""))
    return _PUNCTUATION.get(token.type, "")


def _spans(tokens: Sequence[Token]) -> Iterator[str]:
    target = ""
    for token, following in zip(tokens, [*tokens[1:], None], strict=False):
        match token.type:
            case "text":
                yield escape(token.content)
            case "code_inline":
                pad = " " if "`" in token.content else ""
                yield escape(f"{token.markup}{pad}{token.content}{pad}{token.markup}")
            case "softbreak" | "hardbreak":
                yield "\n"
            case "html_inline":
                yield token.content
            case "image":
                yield IMAGE
            case "link_open":
                href = str(token.attrs["href"])
                labelled = following and following.type == "text" and following.content.strip() not in ("", href)
                target = f" ({escape(href)})" if labelled and re.match(r"https?://", href) else ""
            case "link_close":
                yield target
