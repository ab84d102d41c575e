"""From each stream's features to one answer: what stages 7, 8 and 9 do, for one utterance."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from wordfuse.arrays import Array
from wordfuse.corpus.utterance import UNKNOWN
from wordfuse.decisions.fusion import Fusion
from wordfuse.decisions.rejection import Rejector
from wordfuse.decisions.scores import ScoreTable, united
from wordfuse.decisions.streams import Streams
from wordfuse.models.decoder import Decoder, Heard
from wordfuse.recognizer.result import Result, Word

ROW = "input"


@dataclass(frozen=True)
class Ensemble:
    decoders: Sequence[Decoder]
    fusion: Fusion | None
    rejector: Rejector
    allowed: Collection[str] | None = None  # if a grammar names only some of the isolated words

    def decide(self, features: Sequence[Array | None], seconds: float) -> Result:
        """Nothing is rejected yet."""
        return self._decide([d.hear(stored) for d, stored in zip(self.decoders, features, strict=True)], seconds)

    def _decide(self, heard: Sequence[Heard | None], seconds: float) -> Result:
        tables = self._tables(heard)
        table = self.fusion(Streams.of(*tables)) if self.fusion else tables[0]
        scores = {
            text: score for text, score in zip(table.candidates[0], table.scores[0].tolist(), strict=True) if text
        }
        confidence, best = float(self.rejector.scores(table)[0]), table.hypotheses()[ROW]
        if best and self.allowed is not None and best not in self.allowed:  # the other words serve to reject
            possible = (word for word in self.allowed if scores[word] > -np.inf)
            confidence, best = 0.0, max(possible, key=scores.__getitem__, default=None)
        start, end = (seconds * float(table.evidence[edge][0]) for edge in ("start", "end"))
        if not best:
            return Result(UNKNOWN, confidence, UNKNOWN, start, end, scores)
        words = [Word(best, start, end, confidence)]
        if table.sentences is not None:
            words = self._words(table, heard, [t.scores[0] for t in tables], seconds, confidence)
            if not self.rejector.judges_sentences:
                words = self._judged_alone(words, heard, seconds)
                confidence = min(word.confidence for word in words)
        return Result(best, confidence, best, words[0].start, words[-1].end, scores, tuple(words))

    def _judged_alone(self, words: Sequence[Word], heard: Sequence[Heard | None], seconds: float) -> list[Word]:
        """Models of isolated words know only how sure to be of one, against all their others."""
        alone = replace(self, decoders=[Decoder(decoder.model) for decoder in self.decoders])
        cuts = [0, *((before.end + after.start) / 2 / seconds for before, after in pairwise(words)), 1]
        parts = ([h.part(start, end) if h else None for h in heard] for start, end in pairwise(cuts))
        answers = zip(words, (alone._decide(part, 0) for part in parts), strict=True)
        return [word._replace(confidence=a.confidence if a.best == word.word else 0.0) for word, a in answers]

    def _tables(self, heard: Sequence[Heard | None]) -> list[ScoreTable]:
        pairs = list(zip(self.decoders, heard, strict=True))
        if not self.decoders[0].language:
            return [ScoreTable.of(decoder.model.hmm.words, {ROW: decoder.score(h)}) for decoder, h in pairs]

        def table(decoder: Decoder, h: Heard | None, texts: Sequence[str], width: int) -> ScoreTable:
            return ScoreTable.of_sentences(width, {ROW: decoder.score(h, texts)}, {ROW: texts})

        lists = [table(d, h, [*d.n_best(h)], d.language.settings.n_best) for d, h in pairs if d.language]
        union, width = united(lists)[ROW], sum(len(listed.words) for listed in lists)
        return [table(decoder, h, union, width) for decoder, h in pairs] if self.fusion else lists

    def _words(
        self, table: ScoreTable, heard: Sequence[Heard | None], scores: Sequence[Array], seconds: float, whole: float
    ) -> list[Word]:
        """Each is judged as a sentence would be: by its own evidence, and against the best candidate that lacks it.

        `scores` has each stream's. The times are those of the first stream that can score the sentence.
        """
        from kaldialign import align  # isolated words do without it

        texts, first = table.candidates[0].tolist(), int(table.scores.argmax())
        best = texts[first].split()
        streams = {
            number: decoder.by_word(h, texts[first], texts, own)
            for number, (decoder, h, own) in enumerate(zip(self.decoders, heard, scores, strict=True), 1)
            if h and own[first] > -np.inf
        }
        shares = [float(table.evidence.get(f"weight{number}", [1])[0]) + 1e-9 for number in streams]

        def of_words(name: str) -> Array:
            if not all(name in words[0] for words in streams.values()):
                return table.evidence[name].repeat(len(best))
            return np.average([[word[name] for word in words] for words in streams.values()], axis=0, weights=shares)

        has_it = np.array([[a == b for a, b in align(best, text.split(), "") if a] for text in texts]).T
        has_it[:, first] = False
        against = np.where(has_it, -np.inf, table.scores)
        by_word = replace(table, ids=tuple(best), scores=against, evidence={n: of_words(n) for n in table.evidence})
        confidences = np.maximum(self.rejector.scores(by_word), whole).tolist()  # a right sentence has right words
        timed = zip(best, next(iter(streams.values())), confidences, strict=True)
        return [Word(word, seconds * at["start"], seconds * at["end"], sure) for word, at, sure in timed]
