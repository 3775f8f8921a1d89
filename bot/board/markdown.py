"""A pull request's description as a tree of plain elements, so that the page never has to parse markup."""

import re
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

_MARKDOWN = MarkdownIt("commonmark", {"html": False}).enable("table").disable(["link", "image", "autolink"])
_FOLD = re.compile(r"(?m)^(?:<details><summary>(.*)</summary>|</details>)$")


def tree(markdown: str) -> list[Any]:
    """Each item is text, or `[tag, *items]`. There are no attributes, and so no links, images or scripts."""
    unfolded = _FOLD.sub(lambda fold: f"### {fold[1]}" if fold[1] else "", markdown)
    return _children(SyntaxTreeNode(_MARKDOWN.parse(unfolded)))


def _children(parent: SyntaxTreeNode) -> list[Any]:
    items: list[Any] = []
    for node in parent.children:
        if node.type == "inline" or node.hidden:
            items += _children(node)
        elif node.type == "text":
            items.append(node.content)
        elif node.type in ("fence", "code_block", "code_inline"):
            items.append(["code" if node.type == "code_inline" else "pre", node.content])
        else:
            items.append([node.tag, *_children(node)])
    return items
