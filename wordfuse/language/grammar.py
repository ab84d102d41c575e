"""A grammar: Home Assistant's sentence YAML, or a text file with one such template on each line."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import hassil

from wordfuse.errors import InputError
from wordfuse.language.spelling import as_said
from wordfuse.textfiles import read_text, write_json
from wordfuse.yamlfiles import Text, parse_yaml

FORMAT_VERSION = 1
MAX_BYTES, MAX_VALUES = 1_000_000, 50_000
NO_INTENT = ""
Tree = dict[str, Any]
CONDITIONS = "requires_context", "excludes_context"


@dataclass(frozen=True)
class Grammar:
    """`tree` is what hassil reads. Where it comes from a user's file, each text in it knows its line."""

    origin: Path
    tree: Tree

    @classmethod
    def read(cls, path: Path) -> "Grammar":
        if not path.is_file():
            raise InputError(f"the grammar {path} does not exist.")
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path} has over {MAX_BYTES:,} bytes, which is the limit for a grammar.")
        text = read_text(path)
        if path.suffix.lower() in (".yaml", ".yml") or re.search(r"^intents\s*:", text, re.MULTILINE):
            return cls(path, _Tidying(path).document(parse_yaml(text, str(path), MAX_BYTES, MAX_VALUES)))
        lines = [
            Text.at(re.sub(r"(^|\s)#.*", "", line).strip(), number) for number, line in enumerate(text.split("\n"), 1)
        ]
        templates = [*filter(None, lines)]
        return cls(path, {"language": "en", "intents": {NO_INTENT: {"data": [{"sentences": templates}]}}})

    def save(self, path: Path) -> None:
        write_json(path, {"version": FORMAT_VERSION, **self.tree})

    @classmethod
    def load(cls, path: Path) -> "Grammar":
        try:
            if (tree := json.loads(read_text(path))).pop("version") != FORMAT_VERSION:
                raise InputError(f"{path} is from a later wordfuse. Upgrade wordfuse.")
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise InputError(f"{path} is damaged. Copy the export again.") from error
        return cls(path, _Tidying(path).document(tree))

    def place(self, text: object) -> str:
        return _place(self.origin, text)

    def meaning(self, sentence: str) -> tuple[str | None, dict[str, Any]]:
        """Its intent and its slots. A condition on the context chooses among intents, and never rules out all."""
        matches = (hassil.recognize(as_said(sentence), intents) for intents in self._intents)
        if not (found := next(filter(None, matches), None)):
            return None, {}
        slots = {name: e.text.strip() if e.value is None else e.value for name, e in found.entities.items()}
        whole = {name: int(x) for name, x in slots.items() if isinstance(x, float) and x.is_integer()}
        return found.intent.name or None, slots | whole

    @cached_property
    def _intents(self) -> list[hassil.Intents]:
        """With the conditions, and without."""

        def defined(tree: Tree) -> Tree:
            rules = {name: as_said(rule) for name, rule in tree.get("expansion_rules", {}).items()}
            lists = {name: {**listed} for name, listed in tree.get("lists", {}).items()}
            for listed in (listed for listed in lists.values() if "values" in listed):
                pairs = (
                    v if isinstance(v, dict) else {"in": v, "out": None if hassil.is_template(v) else v}
                    for v in listed["values"]
                )
                listed["values"] = [pair | {"in": as_said(pair["in"])} for pair in pairs]
            return tree | {"expansion_rules": rules, "lists": lists}

        def intents(dropped: Tree) -> hassil.Intents:
            def block(tree: Tree) -> Tree:
                return defined(tree) | {"sentences": [*filter(None, map(as_said, tree["sentences"]))]} | dropped

            named = {name: {"data": [*map(block, intent["data"])]} for name, intent in self.tree["intents"].items()}
            return hassil.Intents.from_dict(defined(self.tree) | {"intents": named})

        return [intents({}), intents({key: {} for key in CONDITIONS})]


def _place(origin: Path, text: object) -> str:
    return f"{origin}:{text.line}" if isinstance(text, Text) else str(origin)


@dataclass(frozen=True)
class _Tidying:
    """Checks the shape of a document, and keeps what bears on speech."""

    origin: Path

    def document(self, tree: object) -> Tree:
        if not isinstance(tree, dict):
            raise InputError(f"{self.origin} must have `intents:`. For a plain list of sentences, call it .txt.")
        intents = self._section(tree, "intents", dict, needed=True)
        blocks = {name: self._blocks(self._section(intents, name, dict), name) for name in intents}
        language = self._section(tree, "language", str) or "en"
        return {"language": language, "intents": {n: {"data": blocks[n]} for n in blocks}, **self._definitions(tree)}

    def _blocks(self, intent: Tree, name: str) -> list[Tree]:
        blocks = self._items(intent, "data", dict, name)
        return [
            {
                "sentences": self._items(block, "sentences", str, next(iter(block), name)),
                **{key: _typed(self._section(block, key, dict)) for key in ("slots", *CONDITIONS)},
                **self._definitions(block),
            }
            for block in blocks
        ]

    def _definitions(self, tree: Tree) -> Tree:
        rules, lists = (self._section(tree, key, dict) for key in ("expansion_rules", "lists"))
        return {
            "expansion_rules": {name: self._section(rules, name, str, needed=True, within=name) for name in rules},
            "lists": {name: self._list(self._section(lists, name, dict), name) for name in lists},
        }

    def _list(self, listed: Tree, name: str) -> Tree:
        if "range" in listed:
            span = _typed(self._section(listed, "range", dict))
            first, last, step = span.get("from"), span.get("to"), span.get("step", 1)
            if not (
                all(type(number) is int for number in (first, last, step))
                and first <= last
                and step > 0
                and span.get("fractions") in (None, "halves", "tenths")
                and isinstance(span.get("multiplier", 1), int | float)
            ):
                raise self._fault(name, f"the range of {name} needs whole numbers `from` and `to`, in that order")
            kept = "from", "to", "step", "fractions", "multiplier", "words_language"
            return {"range": {key: span[key] for key in kept if key in span}}
        if _typed(listed.get("wildcard")):
            return {"wildcard": True}
        values = self._items(listed, "values", str | dict, name)
        return {"values": [value if isinstance(value, str) else self._pair(value, name) for value in values]}

    def _pair(self, value: Tree, name: str) -> Tree:
        said = self._section(value, "in", str, needed=True, within=next(iter(value), name))
        return {"in": said, "out": _typed(value.get("out")), "context": _typed(self._section(value, "context", dict))}

    def _items(self, tree: Tree, key: str, kind: Any, within: str) -> list[Any]:
        items = self._section(tree, key, list, needed=True, within=within)
        if odd := [item for item in items if not isinstance(item, kind)]:
            near = next(iter(odd[0]), within) if isinstance(odd[0], dict | list) else odd[0]
            remedy = "is not a section of `key: value` lines" if kind is dict else 'is no text. Put it in "quotes"'
            raise self._fault(near, f"an item of `{key}` {remedy}")
        return list(items)

    def _section(self, tree: Tree, key: str, kind: Any, needed: bool = False, within: object = None) -> Any:
        if not (value := tree.get(key)) and needed:
            raise self._fault(within, f"`{key}` is missing or empty. Add it")
        if value and not isinstance(value, kind):
            shape = {dict: "a section of `key: value` lines", list: "a list", str: 'text. Put it in "quotes"'}[kind]
            raise self._fault(next(name for name in tree if name == key), f"`{key}` must be {shape}")
        return value or kind()

    def _fault(self, near: object, cause: str) -> InputError:
        return InputError(f"{_place(self.origin, near)}: {cause}.")


def _typed(value: Any) -> Any:
    """Numbers, `true` and `false` as such, unless they are in quotes. `on` and `no` stay words."""
    if isinstance(value, Mapping):
        return {key: _typed(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return [*map(_typed, value)]
    if (
        isinstance(value, Text)
        and value.is_plain
        and re.fullmatch(r"(?i)true|false|null|-?(0|[1-9]\d{,15})(\.\d+)?", value)
    ):
        return json.loads(value.lower())
    return value
