"""`RESULTS.md`, and the accuracy table that a run ends with."""

import re
from collections.abc import Collection, Iterator, Sequence

from wordfuse.errors import some
from wordfuse.evaluation.results import Results
from wordfuse.evaluation.statistics import compare

Rows = Sequence[Sequence[str]]

SPEECH_POWER = {
    "active": "the mean square of the active speech",
    "utterance": "the mean square of the whole utterance, silence included,",
}
FIGURES = {
    "accuracy.png": "Accuracy",
    "gamma.png": "The first stream's share of the weight, γ: mean and standard deviation",
    "gamma_interval.png": "The weights that give the right word, for one utterance",
    "lip_pipeline.png": "From a video frame to a mouth image",
    "pca_modes.png": "The mouth's first principal modes, in the first fold",
}
SHOWN_NOTES = 40


def summary(results: Results) -> str:
    caveats = f"\nRead with care: {results.caveats}." if results.caveats else ""
    return f"{_caption(results)}{caveats}\n\n{_table(_accuracy(results))}\n"


def results_page(results: Results, speech_power: str, notes: Sequence[str], figures: Collection[str]) -> str:
    parts = [f"# Results: {_text(results.title)}"]
    if results.caveats:
        parts.append(f"**Read with care: {_text(results.caveats)}.**")
    parts += [_text(_caption(results)), _table(_accuracy(results))]
    if results.noisy:
        parts.append(f"The SNR is {SPEECH_POWER[speech_power]} over that of the noise excerpt.")
        parts += _by_noise(results)
    if results.fusions:
        parts += [
            "## What fusion is worth",
            "Errors are pooled over all conditions. *Never worse* means no more errors pooled, and in no condition "
            "significantly more (McNemar's exact test at 5%, with Holm's correction).",
            _table(list(_comparisons(results)), names=2),
        ]
    parts.append("## Figures")
    for name, caption in FIGURES.items():
        if name in figures:
            parts += [f"{caption}:", f"![{caption}](figures/{name})"]
    listed = [f"- {_text(note)}" for note in notes[:SHOWN_NOTES]]
    if len(notes) > SHOWN_NOTES:
        listed.append(f"- and {len(notes) - SHOWN_NOTES} more, in the logs")
    return "\n\n".join([*parts, "## Data and notes", "\n".join(listed)]) + "\n"


def _caption(results: Results) -> str:
    caption = f"Word accuracy (%) on {len(results.utterances):,} test utterances"
    if len(results.noises) > 1:
        caption += f"; each SNR is the mean over {len(results.noises)} noises"
    elif results.noises:
        caption += f", in {results.noises[0]} noise"
    return f"{caption}."


def _accuracy(results: Results) -> Rows:
    columns = {"clean": results.conditions[:1]}
    columns |= {f"{snr:g} dB": [c for c in results.noisy if c.snr == snr] for snr in results.snrs}
    if results.noisy:
        columns["in noise"] = results.noisy
    rows = [[name, *(f"{results.accuracy(name, own):.1f}" for own in columns.values())] for name in results.systems]
    return [["system", *columns], *rows]


def _by_noise(results: Results) -> Iterator[str]:
    yield "## By noise"
    yield "A system has *seen* a noise if it learned from that recording's first half; tests use the second."
    rows = [["noise", "system", "", *(f"{snr:g} dB" for snr in results.snrs)]]
    for noise in results.noises:
        for name in results.systems:
            accuracies = (f"{results.accuracy(name, [condition]):.1f}" for condition in results.in_noise(noise)[-2::-1])
            rows.append([noise, name, results.familiarity(name, noise), *accuracies])
    yield _table(rows, names=3)


def _comparisons(results: Results) -> Iterator[list[str]]:
    yield ["system", "against", "errors", "its errors", *["fewer in noise"] * bool(results.noisy), "never worse"]
    for system, streams in results.fusions.items():
        rivals = [name for name, own in results.fusions.items() if name != system and own == streams]
        for other in (*streams, *rivals):
            pooled = compare(results.wrong(system, results.conditions), results.wrong(other, results.conditions))
            row = [system, other, f"{pooled.errors:,}", f"{pooled.other_errors:,}"]
            if results.noisy:
                errors, theirs = (100 - results.accuracy(name, results.noisy) for name in (system, other))
                row.append(f"{100 * (1 - errors / theirs):.1f}%" if theirs else "-")
            worse = f"no: {some(pooled.worse_in, 3)}" if pooled.worse_in else "no"
            yield [*row, "yes" if pooled.never_worse else worse]


def _table(rows: Rows, names: int = 1) -> str:
    """Markdown that also lines up on a terminal. The first `names` columns are set flush left."""
    widths = [max(3, *map(len, column)) for column in zip(*rows, strict=True)]
    rule = ["-" * width if index < names else "-" * (width - 1) + ":" for index, width in enumerate(widths)]
    lines = []
    for row in rows[0], rule, *rows[1:]:
        cells = (
            f"{cell:{'<' if i < names else '>'}{width}}"
            for i, (cell, width) in enumerate(zip(row, widths, strict=True))
        )
        lines.append(f"| {' | '.join(cells)} |")
    return "\n".join(lines)


def _text(text: str) -> str:
    """Users' words and file names stay text."""
    return re.sub(r"[\\`*\[\]<>|&$~]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", text)
