"""Renders an agent's or a user's Markdown so that its structure shows and nothing in it acts.

The text is parsed, and written out again piece by piece. Headings, lists, tables, quotes, emphasis and code survive.
HTML, links, images, mentions, references and closing keywords become plain text.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode as Node

from bot.forge.markup import GAP, code, code_block, escape_markdown, escape_words, strip_invisible
from bot.journal.markdown import table
from bot.text import paragraphs

_PARSER = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"]).disable("reference")
_MAX_DEPTH = 16  # the parser silently drops what is nested much deeper
_EMPHASIS = {"em": "*", "strong": "**", "s": "~~"}
_LANGUAGE = re.compile(r"(?!(?:mermaid|math|suggestion|geojson|topojson|stl)\b)[a-z][a-z0-9+#-]{0,15}(?!\S)")
_TASK = re.compile(r"\\\[([ xX])\\\] ")


def safe_markdown(text: str, limit: int, top_heading: int = 4) -> str:
    """At most `limit` characters. Its largest heading gets the level `top_heading`, to stand below the page's own."""
    text, length = strip_invisible(text), limit
    # The source is cut, not the result, so that every code block is still closed.
    while len(rendered := _render(text[:length], top_heading) + ("\n\n…" if text[length:] else "")) > limit:
        length = length * 3 // 4
    return rendered


def _render(text: str, top_heading: int) -> str:
    tokens = _PARSER.parse(text)
    if any(token.level > _MAX_DEPTH or len(token.children or ()) > 500 for token in tokens):
        return escape_markdown(text)
    largest = min((int(token.tag[1]) for token in tokens if token.type == "heading_open"), default=1)
    return _blocks(Node(tokens).children, top_heading - largest)


def _blocks(nodes: Sequence[Node], demote: int) -> str:
    return paragraphs(*(_block(node, demote) for node in nodes))


def _block(node: Node, demote: int) -> str:
    match node.type:
        case "paragraph":
            return _inline(node)
        case "heading" if words := _one_line(node):
            return f"{'#' * min(int(node.tag[1]) + demote, 6)} {words}"
        case "fence" | "code_block":
            language = _LANGUAGE.match(node.info.strip().lower())  # GitHub would draw or apply some
            return code_block(node.content, language[0] if language else "text")
        case "blockquote" if inner := _blocks(node.children, demote):
            return "\n".join(f"> {line}".rstrip() for line in inner.split("\n"))
        case "bullet_list" | "ordered_list":
            return _list(node, demote)
        case "table":
            lines = [row for part in node.children for row in part.children]
            header, *rows = ([_one_line(cell) for cell in row.children] for row in lines)
            return table(header, rows) or " ".join(header).strip()
    return ""


def _list(node: Node, demote: int) -> str:
    items = filter(None, (_item(item, demote) for item in node.children))
    start = min(int(node.attrs.get("start", 1)), 1_000_000)
    marks = ((f"{number}. " if node.type == "ordered_list" else "- ", text) for number, text in enumerate(items, start))
    return "\n".join(mark + re.sub(r"\n(?=.)", "\n" + " " * len(mark), text) for mark, text in marks)


def _item(item: Node, demote: int) -> str:
    text = ""
    for child in item.children:
        if block := _block(child, demote):
            text += ("" if not text else "\n" if child.type == "bullet_list" else "\n\n") + block
    task = _TASK.match(text)
    return f"[{task[1]}] {text[task.end() :]}" if task else text


def _one_line(node: Node) -> str:
    return _inline(node).replace("\n", " ")


def _inline(node: Node) -> str:
    lines = [""]
    # Neighbouring words are escaped together, since `@` and a name may come from two pieces.
    for is_words, pieces in groupby(_pieces(node), key=lambda piece: isinstance(piece, str)):
        if is_words:
            lines[-1] += escape_words("".join(map(str, pieces)), starts_line=not lines[-1].strip())
            continue
        for piece in (each for each in pieces if isinstance(each, Node)):
            if piece.type == "code_inline":
                lines[-1] += (GAP if lines[-1].endswith("`") else "") + code(piece.content)
            elif mark := _EMPHASIS.get(piece.type):
                lines[-1] += f"{mark}{_inline(piece)}{mark}"
            else:
                lines.append("")
    return "\n".join(filter(None, map(str.strip, lines)))


def _pieces(parent: Node) -> Iterator[str | Node]:
    """Words, and the nodes that stay Markdown: code, emphasis and line breaks."""
    for node in parent.children:
        if node.type == "text":
            yield node.content
        elif node.type == "code_inline":
            yield node if node.content.strip() else " "
        elif node.type in ("softbreak", "hardbreak") or (node.type in _EMPHASIS and _is_simple(node)):
            yield node
        else:
            yield from _pieces(node)
            if (address := node.attrs.get("href") or node.attrs.get("src")) and node.markup != "autolink":
                yield f" ({address})"


def _is_simple(emphasis: Node) -> bool:
    """Marks around nothing, or around other marks, could be read as a list, a rule or a fence."""
    return all(child.type in ("text", "code_inline") for child in emphasis.children) and bool(_inline(emphasis))
