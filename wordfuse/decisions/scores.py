"""Score tables: every utterance's log likelihood of every candidate. Recognisers meet only through these."""

import hashlib
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from operator import itemgetter
from pathlib import Path

import numpy as np

from wordfuse.arrays import Array
from wordfuse.errors import InputError
from wordfuse.textfiles import read_tsv, tsv_cell, tsv_text, write_keyed, write_text

WORD_PREFIX = "score:"  # keeps a word's column apart from the evidence, whatever the word is
TEXT_PREFIX = "text:"
N_BEST = 10
MOST_HELD_OUT = 25_000_000  # scores; fitting to them takes about 1 GB


@dataclass(frozen=True)
class ScoreTable:
    """For isolated words, the candidates are the vocabulary. For sentences, each utterance has its own, and `words`
    only numbers the columns.
    """

    ids: tuple[str, ...]
    words: tuple[str, ...]
    scores: Array  # (utterances, words); -inf where a word's model cannot score the utterance
    evidence: Mapping[str, Array]  # named (utterances,) columns
    sentences: Array | None = None  # (utterances, words) texts; empty where a list is shorter

    @classmethod
    def of(cls, words: tuple[str, ...], rows: Mapping[str, tuple[Array, Mapping[str, float]]]) -> "ScoreTable":
        """From each utterance's scores and evidence. There is at least one."""
        scores, evidence = zip(*rows.values(), strict=True)
        return cls(tuple(rows), words, np.stack(scores), {n: np.array([e[n] for e in evidence]) for n in evidence[0]})

    @classmethod
    def of_sentences(
        cls, width: int, rows: Mapping[str, tuple[Array, Mapping[str, float]]], texts: Mapping[str, Sequence[str]]
    ) -> "ScoreTable":
        """With room for `width` of each utterance's `texts`."""
        scores, sentences = np.full((len(rows), width), -np.inf), np.full((len(rows), width), "", object)
        for row, (id_, (scored, _)) in enumerate(rows.items()):
            scores[row, : len(scored)], sentences[row, : len(scored)] = scored, texts[id_]
        padded = {id_: (scored, evidence) for scored, (id_, (_, evidence)) in zip(scores, rows.items(), strict=True)}
        return replace(
            cls.of(tuple(f"{k + 1:0{max(len(str(width)), 3)}}" for k in range(width)), padded), sentences=sentences
        )

    @property
    def candidates(self) -> Array:
        """(utterances, words) texts."""
        shared = np.broadcast_to(np.array(self.words, object), self.scores.shape)
        return shared if self.sentences is None else self.sentences

    def columns(self, said: Sequence[str | None]) -> Array:
        """Where those texts are among each utterance's candidates; -1 if they are not."""
        if self.sentences is None:
            column: dict[str | None, int] = {word: index for index, word in enumerate(self.words)}
            return np.array([column.get(text, -1) for text in said], int)
        matches = self.sentences == np.array(said, object)[:, None]
        return np.where(matches.any(axis=1), matches.argmax(axis=1), -1)

    @property
    def scored(self) -> Array:
        """(utterances,): whether any word has a score."""
        return self.scores.max(axis=1) > -np.inf

    def only(self, ids: Sequence[str]) -> "ScoreTable":
        place = {id_: row for row, id_ in enumerate(self.ids)}
        rows = np.array([place[id_] for id_ in ids], int)
        evidence = {name: values[rows] for name, values in self.evidence.items()}
        sentences = None if self.sentences is None else self.sentences[rows]
        return ScoreTable(tuple(ids), self.words, self.scores[rows], evidence, sentences)

    def hypotheses(self) -> dict[str, str | None]:
        """The best word of each utterance; None where no word has a score."""
        best = self.candidates[np.arange(len(self.ids)), self.scores.argmax(axis=1)]
        return dict(zip(self.ids, np.where(self.scored, best, np.array(None)).tolist(), strict=True))

    def n_best(self, count: int = N_BEST) -> Iterator[tuple[str, int, str, float]]:
        """Utterance, rank from 1, word and score."""
        order = np.argsort(-self.scores, axis=1, kind="stable")[:, :count]
        rows, ranks = np.nonzero((best := np.take_along_axis(self.scores, order, axis=1)) > -np.inf)
        ids, words = np.array(self.ids, object)[rows], self.candidates[rows, order[rows, ranks]]
        return zip(ids.tolist(), (ranks + 1).tolist(), words.tolist(), best[rows, ranks].tolist(), strict=True)

    def over(self, words: Sequence[str]) -> Array:
        """The scores in the columns of a larger vocabulary."""
        column = {word: index for index, word in enumerate(words)}
        scores = np.full((len(self.ids), len(words)), -np.inf)
        scores[:, [column[word] for word in self.words]] = self.scores
        return scores

    def save(self, folder: Path) -> None:
        """`scores.tsv`, and what follows from it: `nbest.tsv` and `hyp.txt`."""
        rounded = self.scores.round(3)
        tied = (rounded == rounded.max(axis=1, keepdims=True)).sum(axis=1, keepdims=True) > 1  # so keep every digit
        table = replace(self, scores=np.where(tied, self.scores, rounded))
        prefixes = [WORD_PREFIX] if self.sentences is None else [WORD_PREFIX, TEXT_PREFIX]
        header = ["utt", *self.evidence, *(prefix + word for prefix in prefixes for word in self.words)]
        # As whole lines, since cell by cell this would take a tenth as long as the scoring.
        ids, words = [*map(tsv_cell, self.ids)], [*map(tsv_cell, self.words)]
        texts = None if self.sentences is None else np.vectorize(tsv_cell, [object])(self.sentences)
        ends = ["\n"] * len(ids) if texts is None else ["\t" + "\t".join(row) + "\n" for row in texts]
        usual, exact = (
            "%s" + "\t%.6g" * len(self.evidence) + score * len(words) + "%s" for score in ("\t%.3f", "\t%r")
        )
        values = np.column_stack([*self.evidence.values(), table.scores]).tolist()
        rows = zip(ids, values, tied.ravel(), ends, strict=True)
        lines = ((exact if tie else usual) % (id_, *row, end) for id_, row, tie, end in rows)
        write_text(folder / "scores.tsv", tsv_text([header]) + "".join(lines))
        listed = ScoreTable(tuple(ids), tuple(words), table.scores, {}, texts).n_best()
        write_text(
            folder / "nbest.tsv", "utt\trank\tword\tscore\n" + "".join(map("%s\t%d\t%s\t%.3f\n".__mod__, listed))
        )
        write_keyed(folder / "hyp.txt", {id_: word or "" for id_, word in table.hypotheses().items()})

    @classmethod
    def load(cls, folder: Path) -> "ScoreTable":
        path = folder / "scores.tsv"
        header, rows = read_tsv(path)
        words = tuple(name.removeprefix(WORD_PREFIX) for name in header if name.startswith(WORD_PREFIX))
        last, sentences = len(header) - sum(name.startswith(TEXT_PREFIX) for name in header), None
        try:
            values = np.array([row[1:last] for row in rows], float).reshape(len(rows), last - 1)
            if last < len(header):
                sentences = np.array([row[last:] for row in rows], object).reshape(len(rows), len(words))
            if not words or np.isnan(values).any():
                raise ValueError("no scores")
        except ValueError as error:
            raise InputError(f"{path} is not a score table. Decode again.") from error
        evidence = dict(zip(header[1 : last - len(words)], values.T, strict=False))
        return cls(tuple(row[0] for row in rows), words, values[:, -len(words) :], evidence, sentences)


def load_held_out(streams: Sequence[Sequence[Path]]) -> list[list[ScoreTable]]:
    """Each stream's tables. Of very many, the same share of each one's utterances, which is plenty to learn from."""
    share = MOST_HELD_OUT / (sum(map(len, streams)) * ScoreTable.load(streams[0][0]).scores.size)

    def sampled(table: ScoreTable) -> ScoreTable:
        return table.only([id_ for id_ in table.ids if hashlib.sha1(id_.encode()).digest()[0] < 256 * share])

    return [[sampled(ScoreTable.load(folder)) for folder in folders] for folders in streams]


def spoken_frames(evidence: Mapping[str, Array]) -> Array:
    """Of one word."""
    return evidence["frames"] * (evidence["end"] - evidence["start"]) / np.maximum(evidence.get("words", 1), 1)


def united(tables: Sequence[ScoreTable]) -> dict[str, list[str]]:
    """Each utterance's sentences in any of the tables: all their best ones, then their second best, and so on."""
    ranks = defaultdict[str, list[tuple[int, str]]](list)
    for id_, rank, sentence, _ in (entry for table in tables for entry in table.n_best(len(table.words))):
        ranks[id_].append((rank, sentence))
    ordered = {id_: sorted(ranks[id_], key=itemgetter(0)) for id_ in tables[0].ids}
    return {id_: [*dict.fromkeys(sentence for _, sentence in listed)] for id_, listed in ordered.items()}


def stack(tables: Sequence[ScoreTable]) -> ScoreTable:
    """The rows of all tables, over all their words."""
    words = tuple(sorted({word for table in tables for word in table.words}))
    return ScoreTable(
        tuple(id_ for table in tables for id_ in table.ids),
        words,
        np.concatenate([table.over(words) for table in tables]),
        {name: np.concatenate([table.evidence[name] for table in tables]) for name in tables[0].evidence},
        None if tables[0].sentences is None else np.concatenate([table.candidates for table in tables]),
    )
