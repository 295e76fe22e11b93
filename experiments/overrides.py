"""Settings typed as KEY=VALUE: their values, and dotted keys that reach into parts. Nothing here imports Hydra."""

import copy
import json
import re
from collections.abc import Collection
from contextlib import suppress
from typing import Any

from pitwi.errors import PitwiError

_WORDS = {"true": True, "false": False, "null": None}
_NUMBER = re.compile(r"[-+]?(?:(?:0|[1-9]\d*)(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?", re.ASCII)


def parse_value(key: str, text: str) -> Any:
    """Read a value as Hydra's grammar does: a number, true, false, null, [a,b], {a:b}, quoted text or plain text."""
    text = text.strip()
    if text.lower() in _WORDS:
        return _WORDS[text.lower()]
    if _NUMBER.fullmatch(text):
        return int(text) if text.lstrip("+-").isdecimal() else float(text)
    if not text.startswith(("[", "{", "'", '"')):
        return text
    with suppress(ValueError, RecursionError):
        return json.loads(text)
    import yaml

    def typed(node: Any) -> Any:
        if isinstance(node, yaml.MappingNode):
            return {name.value: typed(value) for name, value in node.value}
        if isinstance(node, yaml.SequenceNode):
            return [typed(item) for item in node.value]
        return node.value if node.style else parse_value(key, node.value)

    # YAML wants a space after a key's colon, and would expand aliases.
    spaced = re.sub(r"""'[^']*'|"[^"]*"|([{,]\s*[\w.-]+:)""", lambda found: found[0] + " " * bool(found[1]), text)
    with suppress(yaml.YAMLError, RecursionError, TypeError):
        if not any(isinstance(token, yaml.AliasToken) for token in yaml.scan(spaced)):
            return typed(yaml.compose(spaced))
    raise PitwiError(f"{key}: cannot read {text!r:.60} as a list, a mapping or quoted text")


def parent(values: dict[str, Any], key: str, parts: Collection[str]) -> dict[str, Any]:
    """Find or make the mapping that holds a dotted key's last word. A part's name becomes its key `name`."""
    for depth, word in enumerate(key.split(".")[:-1]):
        if isinstance(values.get(word), str) and not depth and word in parts:
            values[word] = {"name": values[word]}
        elif values.get(word) is None:
            values[word] = {}
        elif not isinstance(values[word], dict):
            raise PitwiError(f"{key}: {word} is a plain value, and has no settings")
        values = values[word]
    return values


def assign(values: dict[str, Any], key: str, value: Any, parts: Collection[str]) -> None:
    """Set a dotted key. A mapping is merged into the one that is there, and a part keeps its settings when renamed."""
    holder, last = parent(values, key, parts), key.rpartition(".")[2]
    old, new = holder.get(last), copy.deepcopy(value)
    if isinstance(old, dict) and isinstance(new, dict):
        old |= new
    elif isinstance(old, dict) and isinstance(new, str) and key in parts:
        old.pop("_target_", None)
        old["name"] = new
    else:
        holder[last] = new
