"""Several experiments' results side by side, on the recordings and conditions that they share."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations
from os.path import commonpath
from pathlib import Path

from wordfuse.errors import InputError, counted, some, suggestion
from wordfuse.scoring.finished import Finished
from wordfuse.scoring.outcomes import Outcomes
from wordfuse.scoring.prose import Rows, markdown_table, plain
from wordfuse.textfiles import tsv_text

NAMES = 2  # columns that are set flush left
_LATEX = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "<": "$<$", ">": "$>$"}


@dataclass(frozen=True)
class Comparison:
    rows: Rows
    caption: str
    warnings: list[str]

    def markdown(self) -> str:
        return f"{markdown_table(self.rows, NAMES)}\n\n{plain(self.caption)}\n"

    def tsv(self) -> str:
        return tsv_text(self.rows)

    def latex(self) -> str:
        header, *rows = ("  " + " & ".join(map(_latex, row)) + r" \\" for row in self.rows)
        columns, rule = "l" * NAMES + "r" * (len(self.rows[0]) - NAMES), r"  \hline"
        table = rf"\begin{{tabular}}{{{columns}}}", rule, header, rule, *rows, rule, r"\end{tabular}"
        return "\n".join([r"\begin{table}", rf"\caption{{{_latex(self.caption)}}}", *table, r"\end{table}", ""])


def compare(workdirs: Sequence[Path], systems: Sequence[str] = ()) -> Comparison:
    """Each system is tested against its namesake in the first experiment, or else against that one's best."""
    experiments = [*map(Finished, _names(workdirs), workdirs)]
    known, first = {system for experiment in experiments for system in experiment.systems}, experiments[0]
    for system in set(systems) - known:
        raise InputError(f"--systems: none of these experiments has {system}. {suggestion(system, known)}")
    ids, left_out = _paired(experiments)
    conditions = [name for name in first.levels if all(name in experiment.levels for experiment in experiments)]
    entries = {f"{e.name}: {s}": (e, s) for e in experiments for s in e.systems if not systems or s in systems}
    outcomes = Outcomes(
        [first.tested[id_] for id_ in ids],
        list(entries),
        conditions,
        lambda entry, condition: entries[entry][0].decisions(entries[entry][1], condition, ids),
    )
    by_experiment = {e: [entry for entry in entries if entries[entry][0] is e] for e in experiments}
    best = {experiment: max(listed, key=outcomes.accuracy) for experiment, listed in by_experiment.items() if listed}
    sample, leading = outcomes.sample, next(iter(best))

    columns = {first.levels[c]: [k for k in conditions if first.levels[k] == first.levels[c]] for c in conditions}
    rows = [["experiment", "system", *columns, "all", "95% interval", "errors", "against", "p", "verdict"]]
    for entry, (experiment, system) in entries.items():
        namesake, errors = f"{leading.name}: {system}", outcomes.errors(entry)
        rival = namesake if namesake != entry and namesake in entries else best[leading]
        test = ["", "", ""] if rival == entry else [rival, *sample.verdict(errors, outcomes.errors(rival))]
        accuracies = [f"{outcomes.accuracy(entry, pooled):.1f}" for pooled in (*columns.values(), conditions)]
        interval = "{:.1f} to {:.1f}".format(*sample.interval(errors))
        rows.append([experiment.name, system, *accuracies, interval, str(errors.sum()), *test])

    scope = f"{counted(len(ids), 'utterance')} in {counted(len(conditions), 'condition')}"
    caption = [f"{outcomes.measure.capitalize()} on {scope}."]
    if outcomes.unbalanced:
        weak = {entries[entry]: outcomes.weak_words(entry, conditions) for entry in best.values()}
        caption.append(outcomes.imbalance())
        caption += [f"In {e.name}, {system} fails most on {words}." for (e, system), words in weak.items() if words]
    caption.append(sample.method)
    unlike = [*left_out, *(text for other in experiments[1:] for text in _unlike_audio(first, other, ids, conditions))]
    if caveats := dict.fromkeys([*(text for experiment in experiments for text in experiment.caveats), *unlike]):
        caption.append(f"Read with care: {'; '.join(caveats)}.")
    warnings = [*unlike, *_differences(experiments, ids, conditions)]
    warnings += [f"{experiment.name} has none of those systems" for experiment in experiments if experiment not in best]
    return Comparison(rows, " ".join(caption), warnings)


def _names(workdirs: Sequence[Path]) -> list[str]:
    """What tells their paths apart."""
    paths = [work.resolve() for work in workdirs]
    if len(set(paths)) < len(paths):
        raise InputError("a work directory is named twice.")
    shared = commonpath([path.parent for path in paths])
    return [str(path.relative_to(shared)) for path in paths]


def _paired(experiments: Sequence[Finished]) -> tuple[list[str], list[str]]:
    """The ids that name the same recording in all, and what must be said of those that do not."""
    ids, said = [id_ for id_ in experiments[0].tested if all(id_ in other.tested for other in experiments)], []
    if not ids:
        raise InputError("these experiments tested no utterance in common, so they cannot be paired.")
    for first, other in combinations(experiments, 2):
        if odd := {id_ for id_ in ids if not first.same_recording(other, id_)}:
            ids = [id_ for id_ in ids if id_ not in odd]
            which = f"{counted(len(odd), 'shared id')}, such as {some(sorted(odd), 3)}"
            said.append(f"{first.name} and {other.name} have different recordings under {which}")
    if not ids:
        raise InputError(f"{said[-1]}, so they cannot be paired. Test both on one corpus.")
    return ids, [f"{text}, which are left out" for text in said]


def _unlike_audio(first: Finished, other: Finished, ids: Sequence[str], conditions: Sequence[str]) -> Iterator[str]:
    same = {name: first.same_condition(other, name, ids) for name in conditions}
    settings = [key for key, value in first.settings.items() if other.settings.get(key) != value]
    cause = f" (their settings differ in {some(settings)})" if settings else ""
    between = f"between {first.name} and {other.name}"
    if odd := [name for name in conditions if same[name] is False]:
        yield f"the test audio differs {between}, in {some(odd)}{cause}"
    if odd := [name for name in conditions if same[name] is None]:
        yield f"the test audio of {some(odd)} may differ {between}, since data/ lacks it{cause}"


def _differences(experiments: Sequence[Finished], ids: Sequence[str], conditions: Sequence[str]) -> Iterator[str]:
    first, shared = experiments[0], set.intersection(*(set(experiment.tested) for experiment in experiments))
    for other in experiments:
        if rest := sorted(other.tested.keys() - shared):
            yield f"the utterances differ: {len(rest):,} that {other.name} tested are left out, such as {some(rest, 3)}"
        if rest := [name for name in other.levels if name not in conditions]:
            yield f"the conditions differ: {some(rest)} of {other.name} left out"
        for field, name in ("fold", "folds"), ("word", "labels"), ("speaker", "speakers"):
            if odd := [id_ for id_ in ids if getattr(other.tested[id_], field) != getattr(first.tested[id_], field)]:
                yield f"the {name} differ between {first.name} and {other.name}, for {some(odd, 3)}"


def _latex(text: str) -> str:
    escaped = re.sub(r"[\\~^<>&%$#_{}]", lambda match: _LATEX.get(match[0], f"\\{match[0]}"), text)
    return f"{{}}{escaped}" if escaped.startswith(("[", "*")) else escaped  # or `\\` would take it as its option
