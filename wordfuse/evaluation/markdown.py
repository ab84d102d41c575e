"""`RESULTS.md`, and the accuracy table that a run ends with."""

from collections.abc import Collection, Iterable, Iterator, Sequence

from wordfuse.errors import some
from wordfuse.evaluation.prose import Rows, markdown_table, plain
from wordfuse.evaluation.results import Results
from wordfuse.evaluation.statistics import compare

SPEECH_POWER = {
    "active": "the mean square of the active speech",
    "utterance": "the mean square of the whole utterance, silence included,",
}
FIGURES = {
    "accuracy.png": "Accuracy",
    "room.png": "The room",
    "accuracy_by_position.png": "Accuracy by the talker's position",
    "det.png": "Right answers rejected against intruders accepted",
    "reliability.png": "How often answers of each confidence are right",
    "gamma.png": "The first stream's share of the weight, γ: mean and standard deviation",
    "gamma_interval.png": "The weights that give the right word, for one utterance",
    "lip_pipeline.png": "From a video frame to a mouth image",
    "pca_modes.png": "The mouth's first principal modes, in the first fold",
}
SHOWN_NOTES = 40


def summary(results: Results) -> str:
    caveats = f"\nRead with care: {results.caveats}." if results.caveats else ""
    return f"{_caption(results)}{caveats}\n\n{markdown_table(_accuracy(results))}\n"


def results_page(
    results: Results, speech_power: str, rejection: Iterable[str], notes: Sequence[str], figures: Collection[str]
) -> str:
    parts = [f"# Results: {plain(results.title)}"]
    if results.caveats:
        parts.append(f"**Read with care: {plain(results.caveats)}.**")
    parts += [plain(_caption(results)), markdown_table(_accuracy(results))]
    if results.noisy:
        parts.append(f"The SNR is {SPEECH_POWER[speech_power]} over that of the noise excerpt.")
        parts += _by_noise(results)
    if results.fusions:
        parts += [
            "## What fusion is worth",
            "Errors are pooled over all conditions. *Never worse* means no more errors pooled, and in no condition "
            "significantly more (McNemar's exact test at 5%, with Holm's correction).",
            markdown_table(list(_comparisons(results)), names=2),
        ]
    parts += [*rejection, "## Figures"]
    for name, caption in FIGURES.items():
        if name in figures:
            parts += [f"{caption}:", f"![{caption}](figures/{name})"]
    listed = [f"- {plain(note)}" for note in notes[:SHOWN_NOTES]]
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
    yield markdown_table(rows, names=3)


def _comparisons(results: Results) -> Iterator[list[str]]:
    noisy = bool(results.noisy)
    yield ["system", "against", "errors", "its errors", *["fewer in noise"] * noisy, "never worse"]
    for system, streams in results.fusions.items():
        if len(streams) > 2:
            own, *each = (results.errors(name) for name in (system, *streams))
            yield [
                system,
                "the mean stream",
                f"{own:,}",
                f"{sum(each) / len(each):,.0f}",
                *["", ""][: 1 + noisy],
            ]
        rivals = [name for name, fused in results.fusions.items() if name != system and fused == streams]
        for other in (*streams, *rivals):
            pooled = compare(results.wrong(system, results.conditions), results.wrong(other, results.conditions))
            row = [system, other, f"{pooled.errors:,}", f"{pooled.other_errors:,}"]
            if results.noisy:
                errors, theirs = (100 - results.accuracy(name, results.noisy) for name in (system, other))
                row.append(f"{100 * (1 - errors / theirs):.1f}%" if theirs else "-")
            worse = f"no: {some(pooled.worse_in, 3)}" if pooled.worse_in else "no"
            yield [*row, "yes" if pooled.never_worse else worse]
