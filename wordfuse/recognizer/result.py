"""A recogniser's answer."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self


class Word(NamedTuple):
    word: str
    start: float  # in seconds
    end: float
    confidence: float


@dataclass(frozen=True)
class Result:
    word: str  # or a sentence's words, with spaces between them; `<unk>` if it was rejected
    confidence: float  # the probability that `best` is right
    best: str  # the best word or sentence even so; `<unk>` if none could be scored
    start: float  # of that, in seconds
    end: float
    scores: Mapping[str, float]  # of every candidate, as in a score table
    words: tuple[Word, ...] = ()  # of `best`
    intent: str | None = None  # what the grammar says that `best` means
    slots: Mapping[str, Any] = field(default_factory=dict)

    def with_times(self, change: Callable[[float], float]) -> Self:
        words = tuple(word._replace(start=change(word.start), end=change(word.end)) for word in self.words)
        return replace(self, start=change(self.start), end=change(self.end), words=words)

    def later(self, seconds: float) -> Self:
        return self.with_times(lambda time: time + seconds)

    def with_confidences(self, change: Callable[[float], float]) -> Self:
        words = tuple(word._replace(confidence=change(word.confidence)) for word in self.words)
        return replace(self, confidence=change(self.confidence), words=words)
