"""The tab-separated tables and hypothesis files of `results/`."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from wordfuse.evaluation.mistakes import always_wrong
from wordfuse.evaluation.results import Results
from wordfuse.evaluation.statistics import accuracy
from wordfuse.textfiles import write_keyed, write_tsv

ACCURACY_COLUMNS = ("system", "condition", "noise", "snr", "folds", "words", "errors", "accuracy")


def write_tables(folder: Path, results: Results) -> None:
    folds = sorted({utterance.fold for utterance in results.utterances})
    header, pooled = [*ACCURACY_COLUMNS], list(_accuracy_rows(results, [folds]))
    if results.sample.is_weighted:
        means = (results.accuracy(system, [c]) for system in results.systems for c in results.conditions)
        header.append("mean_over_words")
        pooled = [(*row, f"{mean:.2f}") for row, mean in zip(pooled, means, strict=True)]
    write_tsv(folder / "accuracy.tsv", header, pooled)
    write_tsv(folder / "accuracy_by_fold.tsv", ACCURACY_COLUMNS, _accuracy_rows(results, [[fold] for fold in folds]))
    intervals = (
        (
            system,
            name,
            f"{results.accuracy(system, own):.2f}",
            *(f"{end:.2f}" for end in results.sample.interval(results.wrong(system, own))),
        )
        for system in results.systems
        for name, own in results.columns.items()
    )
    write_tsv(folder / "intervals.tsv", ("system", "conditions", "accuracy", "low", "high"), intervals)
    suspects = ((results.utterances[row], word, count) for row, word, count in always_wrong(results))
    write_tsv(
        folder / "mislabelled.tsv",
        ("utt", "word", "recognised", "systems"),
        ((u.id, u.word, *rest) for u, *rest in suspects),
    )
    ids = [utterance.id for utterance in results.utterances]
    weights = []
    for system in results.systems:
        for condition in results.conditions:
            outcome = results.outcome(system, condition)
            write_keyed(
                folder / "hyp" / system / f"{condition.name}.txt", dict(zip(ids, outcome.hypotheses, strict=True))
            )
            if outcome.gamma is not None:
                snr = f"{condition.snr:g}" if condition.noise else ""
                mean, deviation = f"{outcome.gamma.mean():.4f}", f"{outcome.gamma.std():.4f}"
                weights.append((system, condition.name, condition.noise, snr, mean, deviation))
    if len(results.positions):
        rows = [
            (system, condition.name, place, len(wrong), wrong.sum(), f"{accuracy(wrong):.2f}")
            for system in results.systems
            for condition in results.conditions
            for place, wrong in results.by_position(system, condition).items()
        ]
        write_tsv(folder / "accuracy_by_position.tsv", ("system", "condition", "position", *ACCURACY_COLUMNS[5:]), rows)
    if results.noises:
        pairs = ((system, noise) for system in results.systems for noise in results.noises)
        write_tsv(folder / "noises.tsv", ("system", "noise", "seen"), ((*p, results.familiarity(*p)) for p in pairs))
    if weights:
        write_tsv(folder / "gamma.tsv", (*ACCURACY_COLUMNS[:4], "mean", "deviation"), weights)


def write_timing(folder: Path, jobs: Sequence[tuple[int, float, float, float]]) -> None:
    """From each job's stage, start, end and CPU time. `seconds` is how long any job of the stage was running."""
    rows = []
    for stage in sorted({job[0] for job in jobs}):
        seconds = cpu_seconds = reached = 0.0
        for _, started, ended, cpu in sorted(job for job in jobs if job[0] == stage):
            seconds += max(ended - max(started, reached), 0)
            reached, cpu_seconds = max(reached, ended), cpu_seconds + cpu
        rows.append((stage, f"{seconds:.1f}", f"{cpu_seconds:.1f}"))
    write_tsv(folder / "timing.tsv", ("stage", "seconds", "cpu_seconds"), rows)


def _accuracy_rows(results: Results, pools: Sequence[Sequence[int]]) -> Iterator[tuple[object, ...]]:
    fold = np.array([utterance.fold for utterance in results.utterances])
    for system in results.systems:
        for condition in results.conditions:
            snr = f"{condition.snr:g}" if condition.noise else ""
            for pool in pools:
                wrong = results.outcome(system, condition).wrong[np.isin(fold, pool)]
                folds = " ".join(map(str, pool))
                yield (
                    system,
                    condition.name,
                    condition.noise,
                    snr,
                    folds,
                    len(wrong),
                    wrong.sum(),
                    f"{accuracy(wrong):.2f}",
                )
