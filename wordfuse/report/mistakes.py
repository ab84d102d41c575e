"""The errors that are worth looking at and listening to."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

import pandas as pd

from wordfuse.report.results import Results
from wordfuse.scoring.outcomes import aligned

SHOWN, LISTED_WORDS = 12, 5
NO_WORD = "(none)"


@dataclass(frozen=True)
class Mistake:
    utt: str
    reference: str
    condition: str
    n_best: list[tuple[int, str, float]]  # rank, word and how far under the best; the right word is always there
    streams: list[tuple[str, str, float | None]]  # of a fusion: each one's name, answer and share of the weight

    @property
    def pairs(self) -> list[tuple[str, str]]:
        return aligned(self.reference, self.n_best[0][1] if self.n_best else "")


def confusions(results: Results, system: str) -> pd.DataFrame:
    """`system`, `reference`, `hypothesis` and `count`, over all conditions and with the commonest first."""
    pairs = results.word_rows(system).query("errors > 0").groupby(["system", "reference", "hypothesis"], sort=False)
    table = pairs["errors"].sum().astype(int).sort_values(ascending=False, kind="stable").reset_index(name="count")
    return table.assign(**{side: [word or NO_WORD for word in table[side]] for side in ("reference", "hypothesis")})


def worst(results: Results) -> pd.DataFrame:
    """The best system's rows, by their errors and how far the right answer fell behind. Each recording comes once."""
    wrong = results.rows(results.best).query("errors > 0")
    wrong = wrong.assign(place=wrong.index % len(results.utterances))
    return (
        wrong.sort_values(["errors", "margin", "place"], ascending=[False, False, True])
        .drop_duplicates("utt")
        .head(SHOWN)
    )


def always_wrong(results: Results) -> pd.DataFrame:
    """Clean utterances that every system gets wrong, with the commonest `hypothesis` and how many `systems` give it.

    Those on which most systems agree come first, since they are the likeliest to be mislabelled.
    """
    wrong = pd.concat([results.rows(system).query("condition == 'clean' and errors > 0") for system in results.ranked])
    wrong = wrong[wrong.groupby("utt")["errors"].transform("size") == len(results.systems)]
    votes = wrong.assign(systems=wrong.groupby(["utt", "hypothesis"])["errors"].transform("size"))
    commonest = votes.sort_values("systems", ascending=False, kind="stable").drop_duplicates("utt")
    by_best = wrong.loc[wrong["system"] == results.best, ["utt", "condition", "reference", "margin"]]
    suspects = by_best.merge(commonest[["utt", "hypothesis", "systems"]], on="utt")
    return suspects.sort_values(["systems", "margin"], ascending=False)


def described(results: Results, rows: pd.DataFrame) -> Iterator[Mistake]:
    scores_in = cache(lambda condition: results.scores(results.best, condition).only(rows["utt"].tolist()))
    for id_, reference, condition in rows[["utt", "reference", "condition"]].to_numpy():
        scores = scores_in(condition).only([id_])
        listed = [entry[1:] for entry in scores.n_best(len(scores.words))]
        n_best = [(k, word, s - listed[0][2]) for k, word, s in listed if k <= LISTED_WORDS or word == reference]
        alike = results.table[(results.table["utt"] == id_) & (results.table["condition"] == condition)]
        answers = dict(zip(alike["system"], alike["hypothesis"], strict=True))
        streams = [
            (name, answers[name], scores.evidence.get(f"weight{k}", [None])[0])
            for k, name in enumerate(results.fusions.get(results.best, ()), 1)
        ]
        yield Mistake(id_, reference, condition, n_best, streams)
