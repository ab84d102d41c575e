"""The tab-separated tables and hypothesis files of `results/`."""

from collections.abc import Iterator, Sequence
from itertools import product
from pathlib import Path

import pandas as pd

from wordfuse.report.mistakes import always_wrong, confusions
from wordfuse.report.results import Results
from wordfuse.textfiles import write_keyed, write_tsv

HEADERS = {"fold": "folds", "reference": "word", "hypothesis": "recognised"}  # where they are not the table's names
Spent = tuple[int, float, float, float]  # a job's stage, start, end and CPU time


def write_table(path: Path, table: pd.DataFrame, decimals: int = 2) -> None:
    """A missing value leaves its cell empty."""
    numbers = table.select_dtypes(float).map(f"{{:.{decimals}f}}".format, na_action="ignore")
    cells = table.assign(**{name: numbers[name] for name in numbers.columns}).astype(object).fillna("")
    write_tsv(path, [HEADERS.get(name, name) for name in table.columns], cells.to_numpy().tolist())


def write_tables(folder: Path, results: Results) -> None:
    for name, table in _tables(results):
        write_table(folder / f"{name}.tsv", table, 4 if name == "gamma" else 2)
    ids = [utterance.id for utterance in results.utterances]
    for system in results.systems:
        for condition, hypotheses in zip(results.conditions, results.matrix("hypothesis", system), strict=True):
            write_keyed(folder / "hyp" / system / f"{condition}.txt", dict(zip(ids, hypotheses, strict=True)))


def timing(jobs: Sequence[Spent]) -> pd.DataFrame:
    """`seconds` is how long any job of the stage was running."""
    table = pd.DataFrame(sorted(jobs), columns=["stage", "started", "ended", "cpu_seconds"])
    reached = table.groupby("stage")["ended"].transform(lambda ends: ends.cummax().shift())
    table["seconds"] = (table["ended"] - table["started"].clip(lower=reached)).clip(lower=0)
    return table.groupby("stage")[["seconds", "cpu_seconds"]].sum().astype(float).reset_index()


def _tables(results: Results) -> Iterator[tuple[str, pd.DataFrame]]:
    def with_noise(table: pd.DataFrame) -> pd.DataFrame:
        table.insert(2, "noise", table["condition"].map({name: c.noise for name, c in results.noisy.items()}))
        table.insert(3, "snr", table["condition"].map({name: f"{c.snr:g}" for name, c in results.noisy.items()}))
        return table

    pooled = with_noise(results.tally("condition"))
    pooled.insert(4, "folds", " ".join(map(str, results.truth["fold"].cat.categories)))
    if results.unbalanced:
        pooled["mean_over_words"] = [results.accuracy(s, [c]) for s, c in product(results.systems, results.conditions)]
    if results.has_sentences:
        kinds = pd.DataFrame([results.kinds(s, [c]) for s, c in product(results.systems, results.conditions)])
        pooled = pooled.reset_index(drop=True).join(kinds)
    yield "accuracy", pooled
    yield "accuracy_by_fold", with_noise(results.tally("condition", "fold"))
    for name, column in ("speaker", "speaker"), ("word", "reference"):
        table = results.tally("condition", column)
        # The order of these operations decides which way an accuracy halfway between two hundredths is rounded.
        yield f"accuracy_by_{name}", table.assign(accuracy=100 - 100 * table["errors"] / table["words"])
    intervals = (
        (system, name, results.accuracy(system, pooled), *results.sample.interval(results.errors(system, pooled)))
        for system, (name, pooled) in product(results.systems, results.columns.items())
    )
    yield "intervals", pd.DataFrame(intervals, columns=["system", "conditions", "accuracy", "low", "high"])
    yield "confusions", pd.concat([confusions(results, system) for system in results.systems])
    yield "mislabelled", always_wrong(results)[["utt", "reference", "hypothesis", "systems"]]
    if results.room:
        yield "accuracy_by_position", results.tally("condition", "position")
    if results.noises:
        seen = [(*pair, results.familiarity(*pair)) for pair in product(results.systems, results.noises)]
        yield "noises", pd.DataFrame(seen, columns=["system", "noise", "seen"])
    if results.weighed:
        gammas = (results.rows(system).groupby(["system", "condition"])["gamma"] for system in results.weighed)
        spread = pd.concat([g.agg(mean=lambda x: x.mean(), deviation=lambda x: x.std(ddof=0)) for g in gammas])
        yield "gamma", with_noise(spread.reset_index())
