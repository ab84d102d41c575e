"""A grammar's templates as an automaton over pieces of text, which shares what their sentences share."""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from typing import Any, NamedTuple

import hassil
from hassil.numbers import get_rbnf_engine
from hassil.parser import ParseError

from wordfuse.errors import InputError, fault_list, suggestion
from wordfuse.language.grammar import Grammar, Tree
from wordfuse.language.spelling import as_said
from wordfuse.yamlfiles import Text

MAX_PLACES, MAX_NUMBERS, MAX_TEMPLATE = 300_000, 10_001, 20_000
MAX_IN_ANY_ORDER = 10
END = 0  # the place where every sentence ends
BREAK = " "


class Step(NamedTuple):
    text: str  # all or part of a word, `BREAK`, or nothing
    to: int
    source: str  # the template that has it


class Templates:
    """`steps` has those from each place. A template is built from its end, so that equal endings are built once."""

    def __init__(self, grammar: Grammar, can_say: Callable[[str], bool]) -> None:
        """Of the ways to say a number, those that it `can_say` are taken, or else the usual one."""
        self._grammar, self._can_say = grammar, can_say
        self.steps: list[list[Step]] = [[]]
        self._faults: dict[str, None] = {}
        self._parsed, self._wordings = cache(self._parse), cache(self._in_words)
        starts = []
        blocks = [block for intent in grammar.tree["intents"].values() for block in intent["data"]]
        for tree in grammar.tree, *blocks:  # hassil reads those that no sentence uses, too
            values = (value for listed in tree.get("lists", {}).values() for value in listed.get("values", ()))
            for template in *tree.get("expansion_rules", {}).values(), *map(_said_as, values):
                self._parsed(template, getattr(template, "line", 0))
        for block in blocks:
            self._rules, self._lists = (
                grammar.tree.get(kind, {}) | block.get(kind, {}) for kind in ("expansion_rules", "lists")
            )
            self._built: dict[tuple[Any, ...], int] = {}
            self._open: list[str] = []
            for template in block["sentences"]:
                try:
                    starts.append(self._template(template, END))
                except RecursionError as error:
                    raise InputError(f"{grammar.place(template)} is nested too deeply. Check its brackets.") from error
        if self._faults:
            remedy = "A template is like: turn (on|off) [the] {name}"
            raise fault_list(f"the grammar {grammar.origin} cannot be used", [*self._faults], remedy)
        self.start = self._either(starts, "")

    def _template(self, template: str, then: int) -> int:
        parsed = self._parsed(template, getattr(template, "line", 0))
        return self._expression(parsed, then, template) if parsed else then

    def _parse(self, template: str, _line: int) -> hassil.Expression | None:
        try:
            if len(template) > MAX_TEMPLATE:
                self._fault(template, f"has over {MAX_TEMPLATE:,} characters, which is the limit. Divide it")
            elif said := as_said(template):
                return hassil.parse_sentence(said).expression
            else:
                self._fault(template, "has a template without a word")
        except RecursionError:
            self._fault(template, "is nested too deeply")
        except (ParseError, AssertionError, ValueError):
            self._fault(template, f"has a bracket that is empty, or lacks its partner: {template[:80]}")
        return None

    def _expression(self, part: hassil.Expression, then: int, source: str) -> int:
        """The place from which it leads to `then`."""
        if isinstance(part, hassil.TextChunk):
            if stray := re.search(r"[][(){}<>]", part.text):
                self._fault(source, f"has a {stray[0]} that lacks its partner: {source[:80]}")
            return self._text(part.text, then, source)
        if isinstance(part, hassil.Permutation):
            if len(part.items) > MAX_IN_ANY_ORDER:
                raise too_large(self._grammar, source)
            return self._in_any_order(part, frozenset(range(len(part.items))), then, source)
        if isinstance(part, hassil.Alternative):
            return self._either([self._expression(item, then, source) for item in part.items], source)
        if isinstance(part, hassil.Sequence):
            for item in reversed(part.items):
                then = self._expression(item, then, source)
            return then
        assert isinstance(part, hassil.RuleReference | hassil.ListReference)
        name = f"<{part.rule_name}>" if isinstance(part, hassil.RuleReference) else f"{{{part.list_name}}}"
        if name in self._open:
            self._fault(source, f"{name} refers to itself, so its sentences would never end")
            return then
        if (name, then) not in self._built:
            self._open.append(name)
            self._built[name, then] = self._either(self._meanings(part, then, source), source)
            self._open.pop()
        return self._built[name, then]

    def _meanings(self, part: hassil.RuleReference | hassil.ListReference, then: int, source: str) -> Iterator[int]:
        if isinstance(part, hassil.RuleReference):
            if (name := part.rule_name) in self._rules:
                yield self._template(self._rules[name], then)
            else:
                self._fault(source, f"<{name}> is not among the expansion_rules. {suggestion(name, self._rules)}")
            return
        name, inline = part.list_name, part.get_inline_range()
        listed = {"range": dict(zip(("from", "to", "step"), inline, strict=True))} if inline else self._lists.get(name)
        if not listed:
            self._fault(source, f"{{{name}}} is not among the lists. {suggestion(name, self._lists)}")
        elif "wildcard" in listed:
            self._fault(source, f"{{{name}}} is a wildcard, and only known words can be heard. List its values")
        elif "range" in listed:
            yield from (self._text(said, then, source) for said in self._numbers(listed["range"], source))
        else:
            yield from (self._template(_said_as(value), then) for value in listed["values"])

    def _numbers(self, span: Tree, source: str) -> Iterable[str]:
        parts = {"halves": 2, "tenths": 10}.get(span.get("fractions", ""), 1)
        first, last, step = span["from"], span["to"], span.get("step", 1)
        language = span.get("words_language") or self._grammar.tree["language"]
        if step < 1 or not 0 < parts * ((last - first) // step + 1) <= MAX_NUMBERS:
            self._fault(source, f"has a range that is empty, or has over {MAX_NUMBERS:,} numbers, which is the limit")
            return ()
        try:
            numbers = (n + k / parts if k else n for n in range(first, last + 1, step) for k in range(parts))
            return [said for number in numbers for said in self._wordings(number, str(language))]
        except ValueError:
            self._fault(source, f"has a range, whose numbers cannot be put into words in the language {language}")
            return ()

    def _in_words(self, number: float, language: str) -> list[str]:
        worded = get_rbnf_engine(language).format_number(number)
        ways = sorted(set(map(as_said, worded.text_by_ruleset.values())))
        return [way for way in ways if all(map(self._can_say, way.split()))] or [as_said(worded.text)]

    def _in_any_order(self, group: hassil.Permutation, left: frozenset[int], then: int, source: str) -> int:
        """There is a place for each set of items that are left to say, and not for each order."""
        if left and (key := (id(group), left, then)) not in self._built:
            rests = {item: self._in_any_order(group, left - {item}, then, source) for item in sorted(left)}
            firsts = [self._expression(group.items[item], rest, source) for item, rest in rests.items()]
            self._built[key] = self._either(firsts, source)
        return self._built[id(group), left, then] if left else then

    def _text(self, text: str, then: int, source: str) -> int:
        for number, piece in reversed([*enumerate(re.split(r"(\s+)", text))]):
            if piece:
                then = self._place([Step(BREAK if number % 2 else piece, then, source)], source)
        return then

    def _either(self, places: Iterable[int], source: str) -> int:
        return self._place([Step("", place, source) for place in places], source)

    def _place(self, steps: list[Step], source: str) -> int:
        if len(self.steps) >= MAX_PLACES:
            raise too_large(self._grammar, source)
        self.steps.append(steps)
        return len(self.steps) - 1

    def _fault(self, source: str, cause: str) -> None:
        self._faults[f"{self._grammar.origin.name}{f':{source.line}' if isinstance(source, Text) else ''}  {cause}"] = (
            None
        )


def _said_as(value: str | Tree) -> str:
    return value if isinstance(value, str) else value["in"]


def too_large(grammar: Grammar, source: str = "") -> InputError:
    return InputError(
        f"{grammar.place(source)} makes the grammar's graph larger than the limit that docs/sentences.md gives. Use "
        "shorter lists, or fewer items in any order: each one more doubles their graph."
    )
