"""A graph of words, like Kaldi's G. Its file is an acceptor in OpenFst's text form."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from wordfuse.errors import InputError
from wordfuse.textfiles import keyed_lines, write_text

FILE, NOTHING = "G.txt", "<eps>"
MAX_COST = 1e4
Arc = tuple[int, float]  # the point that it leads to, and its log probability


@dataclass(frozen=True)
class WordGraph:
    """Sentences begin at point 0. From any point, a word leads to only one other."""

    arcs: Sequence[Mapping[str, Arc]]
    finals: Mapping[int, float]  # the log probability of ending at a point
    backoffs: Mapping[int, Arc] = field(default_factory=dict)  # these take no word, and lead to points that have none

    @cached_property
    def words(self) -> tuple[str, ...]:
        return tuple(sorted({word for arcs in self.arcs for word in arcs}))

    @property
    def size(self) -> int:
        return sum(map(len, self.arcs))

    @property
    def has_only_words(self) -> bool:
        """Whether each of its sentences is one word."""
        return not self.backoffs and not any(self.arcs[target] for target, _ in self.arcs[0].values())

    def backed_off(self, point: int) -> Iterator[Arc]:
        """The point itself, and then the one that it backs off to."""
        yield point, 0.0
        if point in self.backoffs:
            yield self.backoffs[point]

    def log_probability(self, sentence: str) -> float:
        """-inf if it cannot be said."""
        point, total = 0, 0.0
        for word in sentence.split():
            if word not in self.arcs[point] and point in self.backoffs:
                point, more = self.backoffs[point]
                total += more
            point, more = self.arcs[point].get(word, (0, -math.inf))
            total += more
        return total + max(more + self.finals.get(end, -math.inf) for end, more in self.backed_off(point))

    def __contains__(self, sentence: str) -> bool:
        return self.log_probability(sentence) > -math.inf

    def lines(self) -> Iterator[str]:
        """`from to word cost` for each arc, and `point cost` for each end. A cost is minus a log probability."""
        for point, arcs in enumerate(self.arcs):
            backoff = {NOTHING: self.backoffs[point]} if point in self.backoffs else {}
            yield from (f"{point} {to} {word} {0 - score:.6f}" for word, (to, score) in {**arcs, **backoff}.items())
            if point in self.finals:
                yield f"{point} {0 - self.finals[point]:.6f}"

    def save(self, folder: Path) -> None:
        write_text(folder / FILE, "".join(f"{line}\n" for line in self.lines()))

    @classmethod
    def load(cls, folder: Path) -> "WordGraph":
        lines = list(keyed_lines(path := folder / FILE))
        arcs, finals, backoffs = [dict[str, Arc]() for _ in {point for _, point, _ in lines}], {}, {}
        for number, source, rest in lines:
            try:
                *arc, cost = rest.split()
                points = [int(point) for point in (source, *arc[:1])]
                if (
                    len(arc) not in (0, 2)
                    or not abs(float(cost)) < MAX_COST
                    or not all(0 <= p < len(arcs) for p in points)
                ):
                    raise ValueError("no such point")
            except ValueError as error:
                raise InputError(f"{path}:{number} is damaged. Copy it again, or rerun stage 7.") from error
            if not arc:
                finals[points[0]] = -float(cost)
            elif arc[1] == NOTHING:
                backoffs[points[0]] = points[1], -float(cost)
            else:
                arcs[points[0]][arc[1]] = points[1], -float(cost)
        if not finals or 0 in finals:
            raise InputError(
                f"{path} is damaged: its sentences do not end as they should. Copy it again, or rerun stage 7."
            )
        return cls(arcs, finals, backoffs)
