"""From a model's emissions to scored sentences. An isolated word is a sentence of one word."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

from wordfuse.arrays import Array
from wordfuse.errors import InputError
from wordfuse.language.word_graph import WordGraph
from wordfuse.models.evidence import COLUMNS, SENTENCE_COLUMNS, evidence_of
from wordfuse.models.hmm.beam import NO_WORD, Search
from wordfuse.models.hmm.hmm import BestPath
from wordfuse.models.hmm.prefix_trees import Trees, prefix_trees
from wordfuse.models.model import Model
from wordfuse.models.settings import SearchSettings
from wordfuse.textfiles import read_text, write_json

FILE, FORMAT_VERSION = "graph.json", 1
USUAL_MS = 10  # a frame of supplied features
WIDER = 4  # times the beam, for another try where no whole sentence was within it
UNPRUNED = 500  # nodes. Pruning so small a graph saves nothing, and can lose the best sentence
LIST_BEAM = 0.7  # of the beam, is how far under the best a sentence on the list may be


class Heard(NamedTuple):
    loglikes: Array  # as `Emissions.outputs` gives them
    values: Array
    seconds: float  # from one of their frames to the next

    def part(self, start: float, end: float) -> "Heard":
        """From one share of its length to another; a frame at least."""
        count = len(self.loglikes)
        frames = slice(first := min(round(start * count), count - 1), max(round(end * count), first + 1))
        return Heard(self.loglikes[frames], self.values[frames], self.seconds)


class Decoded(NamedTuple):
    scores: Array  # of each candidate
    evidence: Mapping[str, float]


@dataclass(frozen=True)
class Language:
    """What may be said, and how it is searched. Its folder holds `G.txt` and `graph.json`."""

    graph: WordGraph
    settings: SearchSettings

    def save(self, folder: Path) -> None:
        self.graph.save(folder)
        write_json(folder / FILE, {"version": FORMAT_VERSION, "arcs": self.graph.size, **self.settings.model_dump()})

    @classmethod
    def load(cls, folder: Path) -> "Language":
        try:
            fields = json.loads(read_text(folder / FILE))
            if fields.pop("version") != FORMAT_VERSION:
                raise InputError(f"{folder / FILE} is from a later wordfuse. Upgrade wordfuse.")
            arcs, settings = fields.pop("arcs"), SearchSettings(**fields)
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise InputError(f"{folder / FILE} is damaged. Copy it again, or rerun stage 7.") from error
        if (graph := WordGraph.load(folder)).size != arcs:
            raise InputError(
                f"{folder} is damaged: its graph should have {arcs} arcs. Copy it again, or rerun stage 7."
            )
        return cls(graph, settings)


@dataclass(frozen=True)
class Decoder:
    """Without a language, the candidates are the model's words. With one, a search finds them."""

    model: Model
    language: Language | None = None

    def hear(self, stored: Array | None) -> Heard | None:
        if stored is None:
            return None
        loglikes, values = self.model.hmm.outputs(self.model.frames(stored))
        return Heard(loglikes, values, (self.model.features.frame_ms or USUAL_MS) / 1000 * len(stored) / len(loglikes))

    def n_best(self, heard: Heard | None, without: str | None = None) -> dict[str, list[tuple[float, float]]]:
        """The best sentences that lack the word `without`, each with the seconds at which its words begin and end."""
        assert self.language
        settings, words = self.language.settings, self.model.hmm.words
        beam = settings.beam * self.model.hmm.emissions.language_weight
        banned = words.index(without) if without in self.model.hmm.topology.words else NO_WORD
        widths = (WIDER**3,) if len(self._trees.state) <= UNPRUNED else (1, WIDER, WIDER**3)
        for times in widths if heard else ():
            assert heard
            search = Search(self._trees, times * beam, times * settings.most_active, banned).accept(heard.loglikes)
            if found := search.n_best(settings.n_best, LIST_BEAM * beam):
                spans = ([(start * heard.seconds, end * heard.seconds) for start, end in f.frames] for f in found)
                return dict(zip((" ".join(words[word] for word in f.words) for f in found), spans, strict=True))
        return {}

    def score(self, heard: Heard | None, sentences: Sequence[str] | None = None) -> Decoded:
        """The exact scores of those, or of every word, and the evidence for the best. It is 0 where there is none."""
        hmm, candidates = self.model.hmm, self.model.hmm.words if sentences is None else sentences
        evidence = dict.fromkeys(COLUMNS + (SENTENCE_COLUMNS if self.language else ()) + hmm.emissions.columns, 0.0)
        if not heard or not candidates:
            return Decoded(np.full(len(candidates), -np.inf), evidence)
        scores, evidence["frames"] = hmm.search(heard.loglikes, sentences), len(heard.loglikes)
        if self.language:
            graph, (weight, cost) = self.language.graph, self.weights
            scores += [weight * graph.log_probability(each) - cost * len(each.split()) for each in candidates]
        if scores[first := int(scores.argmax())] > -np.inf:
            best = BestPath(hmm, candidates[first], heard.loglikes, candidates)
            evidence |= evidence_of(best, scores, heard.values, bool(self.language))
        return Decoded(scores, evidence)

    def by_word(self, heard: Heard, sentence: str, candidates: Sequence[str], scores: Array) -> list[dict[str, float]]:
        """The evidence for each word of one of the candidates, to which it has given those scores."""
        best = BestPath(self.model.hmm, sentence, heard.loglikes, candidates)
        whole = {"frames": len(heard.loglikes), **evidence_of(best, scores, heard.values, True)}
        around = {"unexplained": whole["unexplained"]}
        return [whole | evidence_of(word, scores, heard.values, True) | around for word in best.words()]

    @property
    def weights(self) -> tuple[float, float]:
        """Of the graph's log probabilities, and the cost of a word."""
        assert self.language
        weight, cost = self.language.settings.weight, self.language.settings.word_cost
        return self.model.hmm.emissions.language_weight if weight == "auto" else weight, 0 if cost == "auto" else cost

    @cached_property
    def _trees(self) -> Trees:
        assert self.language
        return prefix_trees(self.language.graph, self.model.hmm.topology, *self.weights)
