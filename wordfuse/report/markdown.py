"""`RESULTS.md`, and the summary that a run ends with."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import product

from wordfuse.report.mistakes import confusions
from wordfuse.report.privacy import without_paths
from wordfuse.report.results import Results
from wordfuse.report.standings import about_words, fusion_rows, recommendation
from wordfuse.scoring.outcomes import KINDS
from wordfuse.scoring.prose import markdown_table, plain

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
SHOWN_NOTES, SHOWN_ROWS, SHOWN_CONFUSIONS = 40, 40, 12


def summary(results: Results, headline: Sequence[str]) -> str:
    lines = [_caption(results), *(about_words(results) if results.unbalanced else ())]
    care = [f"Read with care: {results.caveats}."] if results.caveats else []
    return "\n\n".join([*headline, *care, "\n".join(lines), _accuracy(results), *_word_errors(results)]) + "\n"


def results_page(
    results: Results, headline: Sequence[str], rejection: Iterable[str], notes: Sequence[str], drawn: Mapping[str, str]
) -> str:
    """`drawn` has each figure's path from the page."""

    def figures(*names: str) -> list[str]:
        return [f"![{FIGURES[name]}]({drawn[name]})" for name in names if name in drawn]

    parts = [f"# Results: {plain(results.title)}"]
    if results.caveats:
        parts.append(f"**Read with care: {plain(results.caveats)}.**")
    if headline:
        parts += ["## What the export does", *headline]
    parts += [
        *recommendation(results),
        "## Accuracy",
        plain(_caption(results)),
        _accuracy(results),
        *_word_errors(results),
    ]
    parts += [*figures("accuracy"), *(_by_noise(results) if results.noisy else ())]
    if results.fusions:
        parts += [
            "## What fusion is worth",
            "Errors are pooled over all conditions. *Never worse* means no more errors pooled, and in no condition "
            "significantly more (McNemar's test over utterances at 5%, with Holm's correction).",
            markdown_table(list(fusion_rows(results)), names=2),
            *figures("gamma", "gamma_interval"),
        ]
    for heading, *names in ("The room", "room", "accuracy_by_position"), ("The lips", "lip_pipeline", "pca_modes"):
        if pictures := figures(*names):
            parts += [f"## {heading}", *pictures]
    parts += [*_hardest(results, "speaker", "speaker"), *_hardest(results, "word", "reference"), *_confusions(results)]
    parts += [*figures("confusions"), *rejection, *figures("det", "reliability")]
    listed = [f"- {plain(without_paths(note))}" for note in notes[:SHOWN_NOTES]]
    if len(notes) > SHOWN_NOTES:
        listed.append(f"- and {len(notes) - SHOWN_NOTES} more, in the logs")
    return "\n\n".join([*parts, "## Data and notes", "\n".join(listed)]) + "\n"


def _caption(results: Results) -> str:
    caption = f"{results.measure.capitalize()} without rejection, on {len(results.utterances):,} test utterances"
    if len(results.noises) > 1:
        caption += f"; each SNR is the mean over {len(results.noises)} noises"
    elif results.noises:
        caption += f", in {results.noises[0]} noise"
    return f"{caption}."


def _accuracy(results: Results) -> str:
    columns = results.columns
    rows = [[name, *(f"{results.accuracy(name, each):.1f}" for each in columns.values())] for name in results.systems]
    return markdown_table([["system", *columns], *rows])


def _word_errors(results: Results) -> Iterator[str]:
    if not results.has_sentences:
        return
    rows = [["system", "", "WER", "95% interval", *KINDS, "sentences right"]]
    pools = {"clean": ["clean"], **({"in noise": [*results.noisy]} if results.noisy else {})}
    for system, (name, pooled) in product(results.systems, pools.items()):
        kinds, (low, high) = results.kinds(system, pooled), results.sample.interval(results.errors(system, pooled))
        words = len(pooled) * results.truth["words"].sum()
        shares = [*(f"{100 * kinds[kind] / words:.1f}" for kind in KINDS), f"{kinds['sentence_accuracy']:.1f}"]
        wer = f"{100 - results.accuracy(system, pooled):.2f}", f"{100 - high:.1f} to {100 - low:.1f}"
        rows.append([system, name, *wer, *shares])
    yield "That accuracy is 100 less the word error rate (WER), which has three kinds of error. In percent:"
    yield markdown_table(rows, names=2)


def _by_noise(results: Results) -> Iterator[str]:
    yield "## By noise"
    yield f"The SNR is {SPEECH_POWER[results.reported.settings['noise.speech_power']]} over that of the noise excerpt."
    yield "A system has *seen* a noise if it learned from that recording's first half; tests use the second."
    rows = [["noise", "system", "", *(f"{snr:g} dB" for snr in results.snrs)]]
    for noise, name in product(results.noises, results.systems):
        accuracies = (f"{results.accuracy(name, [condition]):.1f}" for condition in results.in_noise(noise)[-2::-1])
        rows.append([noise, name, results.familiarity(name, noise), *accuracies])
    yield markdown_table(rows, names=3)


def _hardest(results: Results, name: str, column: str) -> Iterator[str]:
    counts = results.tally(column).set_index([column, "system"])
    rates = (counts["errors"] / counts["words"]).unstack()[results.ranked]
    shown = rates.sort_values(results.best, ascending=False, kind="stable").head(SHOWN_ROWS)
    caption = "Accuracy (%) over all conditions, with the hardest first."
    if len(shown) < len(rates):
        caption += f" These are {len(shown)} of {len(rates):,}; `accuracy_by_{name}.tsv` has all."
    rows = (100 - 100 * shown).map("{:.1f}".format).reset_index().to_numpy().tolist()
    yield from (f"## By {name}", caption, markdown_table([[name, *results.ranked], *rows]))


def _confusions(results: Results) -> Iterator[str]:
    commonest = confusions(results, results.best).head(SHOWN_CONFUSIONS).to_numpy()
    if rows := [[said, recognised, f"{count:,}"] for _, said, recognised, count in commonest]:
        yield "## Confusions"
        yield f"The commonest of `{results.best}`, over all conditions."
        yield markdown_table([["said", "recognised", "times"], *rows], names=2)
