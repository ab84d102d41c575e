"""YAML as people type it: every value stays text, and a document's size is bounded before it is built."""

from typing import Any

import yaml

from wordfuse.errors import InputError

MAX_CHARACTERS = 250_000
MAX_VALUES = 12_000  # with each alias written out
MAX_DEPTH = 20


class Text(str):
    """A value that knows where it stands in its file."""

    line: int
    is_plain: bool  # and not in quotes

    @classmethod
    def at(cls, value: str, line: int, is_plain: bool = True) -> "Text":
        text = cls(value)
        text.line, text.is_plain = line, is_plain
        return text


class _Loader(yaml.BaseLoader):
    """Leaves `no` and `007` what they are, and refuses a key that is set twice."""

    def construct_scalar(self, node: Any) -> Any:
        return Text.at(super().construct_scalar(node), node.start_mark.line + 1, not node.style)

    def construct_mapping(self, node: Any, deep: bool = False) -> Any:
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode) and key.value in seen:
                raise yaml.MarkedYAMLError(problem=f"{key.value} is set twice", problem_mark=key.start_mark)
            seen.add(str(key.value))
        return super().construct_mapping(node, deep)


def parse_yaml(text: str, origin: str, most_characters: int = MAX_CHARACTERS, most_values: int = MAX_VALUES) -> Any:
    """`origin` names the file or option in errors."""
    if len(text) > most_characters:
        raise InputError(f"{origin} has over {most_characters:,} characters, which is the limit. Is it the right file?")
    try:
        _check_size(text, origin, most_values)
        return yaml.load(text, _Loader)
    except yaml.YAMLError as error:
        mark, problem = getattr(error, "problem_mark", None), getattr(error, "problem", None) or error
        raise InputError(f"{origin}{f':{mark.line + 1}' if mark else ''} is not valid YAML: {problem}") from error


def _check_size(text: str, origin: str, most_values: int) -> None:
    """From the parser's events, since a few lines of aliases can stand for billions of values."""
    values = 0
    anchored: dict[str | None, tuple[int, int]] = {}  # each anchor's number of values, and its depth
    nesting: list[list[Any]] = []  # each open collection's anchor, the values before it, and the depth within it
    for event in yaml.parse(text, _Loader):
        depth = 0
        if isinstance(event, yaml.CollectionStartEvent):
            nesting.append([event.anchor, values, 0])
            values += 1
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, before, inner = nesting.pop()
            anchored[anchor] = values - before, (depth := inner + 1)
        elif isinstance(event, yaml.AliasEvent):
            size, depth = anchored.get(event.anchor, (1, 0))
            values += size
        else:
            values += 1
        if nesting:
            nesting[-1][2] = max(nesting[-1][2], depth)
        place = f"{origin}:{event.start_mark.line + 1}" if event.start_mark else origin
        if len(nesting) + depth > MAX_DEPTH:
            raise InputError(f"{place} is nested over {MAX_DEPTH} deep, which is the limit. Check its brackets.")
        if values > most_values:
            raise InputError(
                f"{place} brings it to over {most_values:,} values with its aliases written out, which is the limit. "
                "Keep only what you need."
            )
