"""`RESULTS.md`, and the accuracy table that a run ends with."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from wordfuse.evaluation.breakdown import breakdown_markdown
from wordfuse.evaluation.privacy import without_paths
from wordfuse.evaluation.prose import Rows, markdown_table, plain
from wordfuse.evaluation.results import Results
from wordfuse.evaluation.standings import about_words, fusion_rows, recommendation

SPEECH_POWER = {
    "active": "the mean square of the active speech",
    "utterance": "the mean square of the whole utterance, silence included,",
}
FIGURES = {
    "accuracy": "Accuracy",
    "room": "The room",
    "accuracy_by_position": "Accuracy by the talker's position",
    "gamma": "The first stream's share of the weight, γ: mean and standard deviation",
    "gamma_interval": "The weights that give the right word, for one utterance",
    "lip_pipeline": "From a video frame to a mouth image",
    "pca_modes": "The mouth's first principal modes, in the first fold",
    "confusions": "Confusions",
    "det": "Right answers rejected against intruders accepted",
    "reliability": "How often answers of each confidence are right",
}
SHOWN_NOTES = 40


def summary(results: Results) -> str:
    caveats = f"\nRead with care: {results.caveats}." if results.caveats else ""
    words = "".join(f"\n{sentence}" for sentence in about_words(results)) if results.sample.is_weighted else ""
    return f"{_caption(results)}{words}{caveats}\n\n{markdown_table(_accuracy(results))}\n"


def results_page(results: Results, rejection: Iterable[str], notes: Sequence[str], drawn: Mapping[str, str]) -> str:
    """`drawn` has each figure's path from the page."""

    def figures(*names: str) -> list[str]:
        return [f"![{FIGURES[name]}]({drawn[name]})" for name in names if name in drawn]

    parts = [f"# Results: {plain(results.title)}"]
    if results.caveats:
        parts.append(f"**Read with care: {plain(results.caveats)}.**")
    parts += [*recommendation(results), "## Accuracy", plain(_caption(results))]
    parts += [markdown_table(_accuracy(results)), *figures("accuracy")]
    if results.noisy:
        power = SPEECH_POWER[results.reported.settings["noise.speech_power"]]
        parts += [
            "## By noise",
            f"The SNR is {power} over that of the noise excerpt.",
        ]
        parts += _by_noise(results)
    if results.fusions:
        parts += [
            "## What fusion is worth",
            "Errors are pooled over all conditions. *Never worse* means no more errors pooled, and in no condition "
            "significantly more (McNemar's test over utterances at 5%, with Holm's correction).",
            markdown_table(list(fusion_rows(results)), names=2),
            *figures("gamma", "gamma_interval"),
        ]
    for heading, names in {
        "The room": ("room", "accuracy_by_position"),
        "The lips": ("lip_pipeline", "pca_modes"),
    }.items():
        parts += [f"## {heading}", *own] if (own := figures(*names)) else []
    parts += [*breakdown_markdown(results), *figures("confusions"), *rejection, *figures("det", "reliability")]
    listed = [f"- {plain(without_paths(note))}" for note in notes[:SHOWN_NOTES]]
    if len(notes) > SHOWN_NOTES:
        listed.append(f"- and {len(notes) - SHOWN_NOTES} more, in the logs")
    return "\n\n".join([*parts, "## Data and notes", "\n".join(listed)]) + "\n"


def _caption(results: Results) -> str:
    caption = f"{results.measure.capitalize()} on {len(results.utterances):,} test utterances"
    if len(results.noises) > 1:
        caption += f"; each SNR is the mean over {len(results.noises)} noises"
    elif results.noises:
        caption += f", in {results.noises[0]} noise"
    return f"{caption}."


def _accuracy(results: Results) -> Rows:
    columns = results.columns
    rows = [[name, *(f"{results.accuracy(name, own):.1f}" for own in columns.values())] for name in results.systems]
    return [["system", *columns], *rows]


def _by_noise(results: Results) -> Iterator[str]:
    yield "A system has *seen* a noise if it learned from that recording's first half; tests use the second."
    rows = [["noise", "system", "", *(f"{snr:g} dB" for snr in results.snrs)]]
    for noise in results.noises:
        for name in results.systems:
            accuracies = (f"{results.accuracy(name, [condition]):.1f}" for condition in results.in_noise(noise)[-2::-1])
            rows.append([noise, name, results.familiarity(name, noise), *accuracies])
    yield markdown_table(rows, names=3)
