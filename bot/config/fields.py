"""The types of the config's values, each with its error message."""

import re
from string import Formatter
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field

from bot.document.lists import each, patterns, split, words
from bot.document.shape import Filled, Text, Texts, must

TEMPLATE_FIELDS = ("title", "summary", "id", "issue")

_UNITS = {"h": 3600, "m": 60, "s": 1}
_AMOUNT = re.compile(r"([0-9]{1,9}(?:\.[0-9]+)?) ?(h(?:ours?|rs?)?|m(?:in(?:ute)?s?)?|s(?:ec(?:ond)?s?)?) ?")
_VARIABLE = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")


def _seconds(given: Any) -> Any:
    text = given.lower() if isinstance(given, str) else ""
    if not text or _AMOUNT.sub("", text):
        return given
    return sum(float(amount) * _UNITS[unit[0]] for amount, unit in _AMOUNT.findall(text))


def _is_template(text: str) -> bool:
    try:
        parts = list(Formatter().parse(text))
    except ValueError:
        return False
    return all(name in (None, *TEMPLATE_FIELDS) and not spec and not conversion for _, name, spec, conversion in parts)


def _patterns(text: str) -> list[str]:
    found = patterns(text)
    if any("[" in pattern or "\\" in pattern for pattern in found):  # only these can be malformed
        from pathspec import GitIgnoreSpec

        try:
            GitIgnoreSpec.from_lines(found)
        except (ValueError, re.error):
            raise ValueError("holds a malformed pattern.", "Write a bracket as `\\[`, and a range as [a-z].") from None
    return found


def _commands(text: str) -> list[str]:
    """An entry is a prefix already, so the `*` that other tools want at its end is dropped."""
    entries = split(text, r",(?:\s+(?!-)|$)") if " " in text.strip() else split(text)
    entries = [re.sub(r"[ :]\*$", "", re.sub(r"^Bash\((.*)\)$", r"\1", entry)) for entry in entries]
    if any("*" in entry.split(" ")[0] for entry in entries):
        raise ValueError("has `*` in a program's name.", "Name each program. For any program, use `mode: full`.")
    return entries


def _check_names(given: Any) -> Any:
    """A check's name may hold a comma. So the items of a list are never split, and one text is also kept whole."""
    return [given, *split(given)] if isinstance(given, str) else given


def _check_name(text: str) -> list[str]:
    """A pull request's page shows the check `lint` as `CI / lint (pull_request)`."""
    shown = re.fullmatch(r".+? / (.+) \((pull_request\w*|push|merge_group)\)", text.strip())
    return [shown[1] if shown else text.strip()]


def _mounts(text: str) -> list[str]:
    paths = [re.sub(r"^\$(HOME\b|\{HOME\})", "~", path) for path in split(text, r",\s|[,\s](?=[/~$])")]
    if not all(path.startswith(("/", "~")) and ":/" not in path and "*" not in path for path in paths):
        raise ValueError("must list whole paths.", "Start each with `/` or `~/`. It is shown at the same path.")
    return paths


def _accounts(text: str) -> list[str]:
    names = [re.sub(r"^@|^https://[^/]+/", "", name) for name in words(text)]
    if any("/" in name or "@" in name for name in names):
        raise ValueError("takes accounts, not teams or addresses.", "List each person's login.")
    return names


def _workflow_files(text: str) -> list[str]:
    paths = (path.replace("\\", "/") for path in split(text, r",|(?<=ml)\s"))
    names = [re.sub(r"^(\.?/)?(\.github/)?(workflows/)?", "", path) for path in paths]
    if not all(re.fullmatch(r"[^/*]+\.ya?ml|[0-9]+", name) for name in names):
        raise ValueError("takes the names of workflow files.", "Name each file in .github/workflows, as in deploy.yml.")
    return names


PathPatterns = Annotated[Texts, each(_patterns)]
Commands = Annotated[Texts, each(_commands)]
Hosts = Annotated[Texts, each(lambda text: [re.sub(r"^\.", "*.", host) for host in words(text)])]
CheckNames = Annotated[Texts, BeforeValidator(_check_names), each(_check_name)]
Mounts = Annotated[Texts, each(_mounts)]
Accounts = Annotated[Texts, each(_accounts)]
WorkflowFiles = Annotated[Texts, each(_workflow_files)]
Names = Annotated[Texts, each(split)]
Label = Annotated[Filled, AfterValidator(str.strip)]
Duration = Annotated[float, Field(gt=0, le=7 * 86_400), BeforeValidator(_seconds, json_schema_input_type=float | str)]
Dollars = Annotated[float, Field(ge=0)]
Port = Annotated[int, Field(ge=1, le=65_535)]
Template = Annotated[
    Filled,
    must(_is_template, "has an unknown field.", "Use {title}, {summary}, {id} and {issue}; write a brace as {{ or }}."),
]
Variable = Annotated[
    Text, must(_VARIABLE.fullmatch, "is not a variable's name.", "Use letters, digits and `_`, as in MODEL_KEY.")
]
Header = Annotated[
    Text, must(re.compile(r"[A-Za-z0-9-]+").fullmatch, "is not a header's name.", "Write it as in X-Api-Key.")
]
Value = Annotated[
    Text, BeforeValidator(lambda given: "" if given is None else given, json_schema_input_type=Text | None)
]
Url = Annotated[
    Text, must(re.compile(r"https?://[^\s/?#]+\S*").fullmatch, "is not a URL.", "Start it with https:// or http://.")
]
