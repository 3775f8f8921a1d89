"""Writes values as YAML."""

from typing import Any

import yaml

from bot.document.yaml_text import plain_value


def to_yaml(value: Any) -> str:
    """Returns YAML that our reader gives back as the same value."""
    text = yaml.dump(value, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=120)
    return text.removesuffix("...\n") if text.endswith("\n...\n") else text


class _Dumper(yaml.SafeDumper):
    """Python's emitter, since libyaml's writes emoji as escapes."""

    def ignore_aliases(self, data: Any) -> bool:
        return True

    def represent_text(self, text: str) -> yaml.ScalarNode:
        if any(mark in text for mark in "\x85\u2028\u2029"):  # YAML takes these for line breaks unless escaped
            style = '"'
        else:
            style = "|" if "\n" in text else "" if plain_value(text) == text else "'"
        return self.represent_scalar("tag:yaml.org,2002:str", text, style or None)

    def represent_number(self, number: float) -> yaml.ScalarNode:
        """Spelled as the reader wants it, under whichever tag lets it stand unquoted."""
        return self.represent_scalar(self.resolve(yaml.ScalarNode, repr(number), (True, False)), repr(number))

    def represent_items(self, items: list[Any]) -> yaml.SequenceNode:
        short = all(isinstance(item, str) and len(item) < 24 for item in items)
        return self.represent_sequence("tag:yaml.org,2002:seq", items, flow_style=short)

    def represent_keys(self, keys: dict[str, Any]) -> yaml.MappingNode:
        node = self.represent_mapping("tag:yaml.org,2002:map", keys, set(keys) - {"on"} in ({"from", "to"}, {"x", "y"}))
        for key, _ in node.value:
            if key.value == "on":  # our reader needs no quotes around it
                key.tag = "tag:yaml.org,2002:bool"
        return node


_Dumper.add_representer(str, _Dumper.represent_text)
_Dumper.add_representer(float, _Dumper.represent_number)
_Dumper.add_representer(list, _Dumper.represent_items)
_Dumper.add_representer(dict, _Dumper.represent_keys)
