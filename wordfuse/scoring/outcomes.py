"""The table that all results are groupings of."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache
from itertools import product

import numpy as np
import pandas as pd
from kaldialign import align, edit_distance
from pandas.api.types import union_categoricals

from wordfuse.arrays import Array
from wordfuse.corpus.utterance import Utterance, has_sentences
from wordfuse.errors import some
from wordfuse.scoring.statistics import Sample
from wordfuse.textfiles import isolated

UNBALANCED = 1.5  # times as many recordings of the commonest word as of the rarest
NAMED_WORDS = 10
KINDS = {"substitutions": "sub", "deletions": "del", "insertions": "ins"}  # with kaldialign's names
Decide = Callable[[str, str], pd.DataFrame]


class Outcomes:
    """`table` has a row for each `system`, `condition` and `utt`, nested in that order.

    It has the utterance's `speaker`, `fold` and `reference`, the number of `words` in that, the `errors` made on them,
    and the columns that `decide(system, condition)` gives for the utterances: at least a categorical `hypothesis`.
    For sentences it also has the `KINDS` of error.
    """

    def __init__(self, utterances: Sequence[Utterance], systems: list[str], conditions: list[str], decide: Decide):
        self.utterances, self.systems, self.conditions = utterances, systems, conditions
        labels = [(u.id, u.speaker, u.fold, u.word) for u in utterances]
        self.truth = pd.DataFrame(labels, columns=["utt", "speaker", "fold", "reference"]).astype("category")
        self.truth["words"] = np.array([len(u.word.split()) for u in utterances], np.int16)
        self.has_sentences = has_sentences(utterances)
        self.table = _table(self.truth, systems, conditions, decide, KINDS if self.has_sentences else {})

        counts = self.truth["reference"].value_counts()
        self.unbalanced = bool(not self.has_sentences and counts.max() >= UNBALANCED * counts.min())
        self.measure = "mean accuracy over words (%)" if self.unbalanced else "word accuracy (%)"
        weights = counts.mean() / counts[self.truth["reference"]].to_numpy() if self.unbalanced else None
        self.sample = Sample.of([u.speaker for u in utterances], weights, self.truth["words"].to_numpy())

    def rows(self, system: str) -> pd.DataFrame:
        size = len(self.conditions) * len(self.utterances)
        return self.table.iloc[self.systems.index(system) * size :].head(size)

    def word_rows(self, system: str) -> pd.DataFrame:
        """Like `rows`, but of single words, as they are aligned. An inserted word has an empty `reference`."""
        if not self.has_sentences:
            return self.rows(system)
        counts = self.rows(system).groupby(["condition", "reference", "hypothesis"]).size().reset_index()
        pairs = (
            (system, condition, said, heard, count if said else 0, count if said != heard else 0)
            for condition, reference, hypothesis, count in counts.to_numpy()
            for said, heard in aligned(reference, hypothesis)
        )
        table = pd.DataFrame(pairs, columns=["system", "condition", "reference", "hypothesis", "words", "errors"])
        return table.assign(condition=pd.Categorical(table["condition"], self.conditions))

    def kinds(self, system: str, conditions: Sequence[str]) -> dict[str, float]:
        """The counts of each kind of error and of `sentences`, and the percentage of those that are right."""
        errors = self.errors(system, conditions)
        counts = {kind: int(self.matrix(kind, system, conditions).sum()) for kind in KINDS}
        return {**counts, "sentences": errors.size, "sentence_accuracy": 100 * float(np.mean(errors == 0))}

    def matrix(self, column: str, system: str, conditions: Sequence[str] | None = None) -> Array:
        """(conditions, utterances); by default, of all conditions."""
        values = self.rows(system)[column].to_numpy().reshape(len(self.conditions), -1)
        return values if conditions is None else values[[self.conditions.index(name) for name in conditions]]

    def errors(self, system: str, conditions: Sequence[str] | None = None) -> Array:
        return self.matrix("errors", system, conditions)

    def accuracy(self, system: str, conditions: Sequence[str] | None = None) -> float:
        """In percent. Where the words are unbalanced, it is the mean of theirs."""
        return self.sample.accuracy(self.errors(system, conditions))

    def tally(self, *by: str) -> pd.DataFrame:
        """Of every system. One at a time, since grouping takes several times the memory of the rows."""
        if "reference" in by:
            return pd.concat(
                [tally(self.word_rows(system).query("words > 0"), "system", *by) for system in self.systems]
            )
        return pd.concat([tally(self.rows(system), "system", *by) for system in self.systems])

    def imbalance(self) -> str:
        counts = self.truth.groupby("reference", sort=False).size().sort_values(ascending=False, kind="stable")
        (commonest, most), *_, (rarest, fewest) = ((isolated(str(word)), count) for word, count in counts.items())
        return (
            "The words are unbalanced, so each word counts alike: "
            f"{commonest} has {most:,} of the {len(self.utterances):,} recordings, and {rarest} {fewest:,}."
        )

    def weak_words(self, system: str, conditions: Sequence[str]) -> str | None:
        """Those that the accuracy over all recordings flatters, the worst first."""
        rows = self.rows(system)
        words = tally(rows[rows["condition"].isin(conditions)], "reference").set_index("reference")
        rates = (words["errors"] / words["words"]).sort_values(ascending=False, kind="stable")
        weak = rates[rates > words["errors"].sum() / words["words"].sum()]
        named = [f"{isolated(str(word))} ({100 - 100 * rate:.0f}% right)" for word, rate in weak.items()]
        return some(named, NAMED_WORDS) if named else None


def aligned(reference: str, hypothesis: str) -> list[tuple[str, str]]:
    """Pairs of their words. One is empty where a word is inserted or deleted."""
    return align(reference.split(), hypothesis.split(), "")


def tally(rows: pd.DataFrame, *by: str) -> pd.DataFrame:
    """The columns `by`, and each group's `words`, `errors` and `accuracy`, which is 100 less the word error rate."""
    counts = rows.groupby(list(by))[["words", "errors"]].sum().astype(int)
    return counts.assign(accuracy=100 * (1 - counts["errors"] / counts["words"])).reset_index()


def _table(
    truth: pd.DataFrame, systems: list[str], conditions: list[str], decide: Decide, kinds: Mapping[str, str]
) -> pd.DataFrame:
    decided = [decide(*key) for key in product(systems, conditions)]
    keys = pd.DataFrame(product(systems, conditions), columns=["system", "condition"])
    table = pd.concat([truth for _ in decided], ignore_index=True)  # a cross join takes far more memory
    for column, names in ("system", systems), ("condition", conditions):
        table[column] = pd.Categorical(keys[column], names).repeat(len(truth))
    for column in decided[0].columns:
        parts = [part[column] for part in decided]
        table[column] = union_categoricals(parts) if column == "hypothesis" else np.concatenate(parts)
    columns, references = {"errors": "total", **kinds}, truth["reference"].tolist()

    @cache
    def distance(reference: str, hypothesis: str) -> list[int]:
        return [*map(edit_distance(reference.split(), hypothesis.split()).get, columns.values())]

    counts = [np.array([*map(distance, references, part["hypothesis"].tolist())], np.int16) for part in decided]
    return table.assign(**dict(zip(columns, np.concatenate(counts).T, strict=True)))
