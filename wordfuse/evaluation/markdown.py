"""`RESULTS.md`, and the accuracy table that a run ends with."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence

from wordfuse.errors import some
from wordfuse.evaluation.breakdown import breakdown_markdown
from wordfuse.evaluation.prose import Rows, markdown_table, plain
from wordfuse.evaluation.results import Condition, Results
from wordfuse.evaluation.statistics import compare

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
_MICROPHONE = re.compile(r"mic\d")


def summary(results: Results) -> str:
    caveats = f"\nRead with care: {results.caveats}." if results.caveats else ""
    return f"{_caption(results)}{caveats}\n\n{markdown_table(_accuracy(results))}\n"


def results_page(
    results: Results,
    speech_power: str,
    exported: str,
    rejection: Iterable[str],
    notes: Sequence[str],
    drawn: Collection[str],
) -> str:
    """`exported` is the system that stage 11 exports, if any."""

    def figures(*names: str) -> list[str]:
        return [f"![{FIGURES[name]}](figures/{name}.png)" for name in names if name in drawn]

    parts = [f"# Results: {plain(results.title)}"]
    if results.caveats:
        parts.append(f"**Read with care: {plain(results.caveats)}.**")
    parts += [*_recommendation(results, exported), "## Accuracy", plain(_caption(results))]
    parts += [markdown_table(_accuracy(results)), *figures("accuracy")]
    if results.noisy:
        parts += ["## By noise", f"The SNR is {SPEECH_POWER[speech_power]} over that of the noise excerpt."]
        parts += _by_noise(results)
    if results.fusions:
        parts += [
            "## What fusion is worth",
            "Errors are pooled over all conditions. *Never worse* means no more errors pooled, and in no condition "
            "significantly more (McNemar's exact test at 5%, with Holm's correction).",
            markdown_table(list(_comparisons(results)), names=2),
            *figures("gamma", "gamma_interval"),
        ]
    for heading, names in {
        "The room": ("room", "accuracy_by_position"),
        "The lips": ("lip_pipeline", "pca_modes"),
    }.items():
        parts += [f"## {heading}", *own] if (own := figures(*names)) else []
    parts += [*breakdown_markdown(results), *figures("confusions"), *rejection, *figures("det", "reliability")]
    listed = [f"- {plain(note)}" for note in notes[:SHOWN_NOTES]]
    if len(notes) > SHOWN_NOTES:
        listed.append(f"- and {len(notes) - SHOWN_NOTES} more, in the logs")
    return "\n\n".join([*parts, "## Data and notes", "\n".join(listed)]) + "\n"


def _recommendation(results: Results, exported: str) -> Iterator[str]:
    best, sample = results.best, results.sample

    def measured(system: str, conditions: Sequence[Condition], unit: str = "") -> str:
        low, high = sample.interval(results.wrong(system, conditions))
        return f"{results.accuracy(system, conditions):.1f}{unit} ({low:.1f} to {high:.1f})"

    columns = {"clean": results.conditions[:1], **({"in noise": results.noisy} if results.noisy else {})}
    others = results.ranked[1:]
    verdicts = [sample.verdict(results.wrong(other), results.wrong(best)) for other in others]
    close = [f"`{other}`" for other, (_, verdict) in zip(others, verdicts, strict=True) if verdict != "worse"]
    said = [f"**Use `{best}`.** It gets {measured(best, columns['clean'], '%')} of clean words right"]
    said.append(f", and {measured(best, results.noisy, '%')} in noise." if results.noisy else ".")
    if others:
        said.append(" It makes the fewest errors, ")
        said.append(f"but is not shown to be better than {some(close)}." if close else "and significantly so.")
    if exported:
        said.append(" It is what stage 11 exports." if exported == best else f" Stage 11 exports `{exported}`.")
    yield "## Which system to use"
    yield "".join(said)
    rows = [
        [system, *(measured(system, own) for own in columns.values()), f"{results.errors(system):,}", *test]
        for system, test in zip(results.ranked, [("", ""), *verdicts], strict=True)
    ]
    yield markdown_table([["system", *columns, "errors", "p", f"against {best}"], *rows])
    yield sample.method


def _caption(results: Results) -> str:
    caption = f"Word accuracy (%) on {len(results.utterances):,} test utterances"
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


def _comparisons(results: Results) -> Iterator[list[str]]:
    """Each fusion against its streams, and against other fusions of them. Of microphones, only the best is tested."""
    pairs = [
        (system, other)
        for system, streams in results.fusions.items()
        for other in (
            *_best_of_each_kind(results, streams),
            *(name for name, fused in results.fusions.items() if name != system and fused == streams),
        )
    ]
    yield ["system", "against", "errors", "its errors", "fewer", "p", "verdict", "never worse"]
    names = [condition.name for condition in results.conditions]
    for system, other in pairs:
        test = results.sample.verdict(results.wrong(system), results.wrong(other))
        pooled = compare(*(dict(zip(names, results.wrong(name), strict=True)) for name in (system, other)))
        never = "yes" if pooled.never_worse else f"no: {some(pooled.worse_in, 3)}" if pooled.worse_in else "no"
        yield [system, other, *_fewer(pooled.errors, pooled.other_errors), *test, never]
    for system, streams in results.fusions.items():
        if len(microphones := [results.errors(name) for name in streams if _MICROPHONE.match(name)]) > 1:
            mean = sum(microphones) / len(microphones)
            yield [system, "the mean microphone", *_fewer(results.errors(system), mean), "", "", ""]


def _best_of_each_kind(results: Results, streams: Sequence[str]) -> list[str]:
    microphones = [name for name in results.ranked if name in streams and _MICROPHONE.match(name)]
    return [name for name in streams if name not in microphones[1:]]


def _fewer(errors: int, theirs: float) -> list[str]:
    return [f"{errors:,}", f"{theirs:,.0f}", f"{100 * (1 - errors / theirs):.1f}%" if theirs else "-"]
