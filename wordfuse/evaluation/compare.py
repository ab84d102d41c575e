"""Several experiments' results side by side, on the utterances and conditions that they share."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations
from os.path import commonpath
from pathlib import Path

import numpy as np

from wordfuse.arrays import Array
from wordfuse.corpus.datadir import read_data_dir
from wordfuse.corpus.utterance import Utterance
from wordfuse.errors import InputError, counted, some, suggestion
from wordfuse.evaluation.balance import imbalance, weak_words, word_weights
from wordfuse.evaluation.heard import Heard
from wordfuse.evaluation.prose import Rows, markdown_table, plain
from wordfuse.evaluation.reported import ABOUT, ABOUT_VERSION
from wordfuse.evaluation.statistics import Sample
from wordfuse.textfiles import read_keyed, read_text, read_tsv, tsv_text

NAMES = 2  # columns that are set flush left
_LATEX = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "<": "$<$", ">": "$>$"}


@dataclass(frozen=True)
class _Experiment:
    name: str
    folder: Path
    systems: list[str]
    conditions: dict[str, str]  # each one's SNR; empty for clean speech
    tested: dict[str, Utterance]
    caveats: list[str]
    test_audio: dict[str, str]  # the settings behind it
    heard: Heard

    @classmethod
    def read(cls, name: str, work: Path) -> "_Experiment":
        if not (table := work / "results" / "accuracy.tsv").is_file():
            raise InputError(f"{work} has no results/accuracy.tsv. Name work directories that have passed stage 10.")
        header, lines = read_tsv(table)
        rows = [dict(zip(header, line, strict=False)) for line in lines]
        if not rows or not all({"system", "condition", "snr"} <= row.keys() for row in rows):
            raise InputError(f"{table} is damaged. Run stage 10 again.")
        systems, conditions = [*dict.fromkeys(r["system"] for r in rows)], {r["condition"]: r["snr"] for r in rows}
        ids = read_keyed(table.parent / "hyp" / systems[0] / "clean.txt", allow_empty=True)
        tested = {u.id: u for u in read_data_dir(work / "data" / "clean") if u.id in ids}
        try:
            about = json.loads(read_text(table.parent / ABOUT))
            if about["version"] != ABOUT_VERSION:
                raise ValueError("another version")
            caveats, settings = about["caveats"].split("; "), about["test_audio"]
        except (ValueError, KeyError, TypeError) as error:
            raise InputError(
                f"{table.parent / ABOUT} is damaged, or from a later wordfuse. Run stage 10 again."
            ) from error
        return cls(name, table.parent, systems, conditions, tested, caveats, settings, Heard(work))

    def wrong(self, system: str, conditions: Sequence[str], ids: Sequence[str]) -> Array:
        tables = (read_keyed(self.folder / "hyp" / system / f"{name}.txt", allow_empty=True) for name in conditions)
        return np.array([[table.get(id_) != self.tested[id_].word for id_ in ids] for table in tables])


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
        columns = "l" * NAMES + "r" * (len(self.rows[0]) - NAMES)
        table = (
            rf"\begin{{tabular}}{{{columns}}}",
            r"  \hline",
            header,
            r"  \hline",
            *rows,
            r"  \hline",
            r"\end{tabular}",
        )
        return "\n".join([r"\begin{table}", rf"\caption{{{_latex(self.caption)}}}", *table, r"\end{table}", ""])


def compare(workdirs: Sequence[Path], systems: Sequence[str] = ()) -> Comparison:
    """Each system is tested against its namesake in the first experiment, or else against that one's best."""
    experiments = [_Experiment.read(name, work) for name, work in zip(_names(workdirs), workdirs, strict=True)]
    known, first = {system for own in experiments for system in own.systems}, experiments[0]
    for system in set(systems) - known:
        raise InputError(f"--systems: none of these experiments has {system}. {suggestion(system, known)}")
    ids, left_out = _paired(experiments)
    words = [first.tested[id_].word for id_ in ids]
    sample = Sample.of([first.tested[id_].speaker for id_ in ids], word_weights(words))
    conditions = [name for name in first.conditions if all(name in own.conditions for own in experiments)]
    wrong = {
        (own.name, system): own.wrong(system, conditions, ids)
        for own in experiments
        for system in own.systems
        if not systems or system in systems
    }
    leading = next(iter(wrong))[0]
    best = max((key for key in wrong if key[0] == leading), key=lambda key: sample.accuracy(wrong[key]))
    rivals = {key: (leading, key[1]) if key[0] != leading and (leading, key[1]) in wrong else best for key in wrong}
    del rivals[best]

    snrs = np.array([first.conditions[name] for name in conditions])
    columns = {f"{snr} dB" if snr else "clean": snrs == snr for snr in dict.fromkeys(snrs.tolist())}
    rows = [["experiment", "system", *columns, "all", "95% interval", "errors", "against", "p", "verdict"]]
    for key, own in wrong.items():
        accuracies = [f"{sample.accuracy(part):.1f}" for part in (*(own[chosen] for chosen in columns.values()), own)]
        test = [": ".join(rivals[key]), *sample.verdict(own, wrong[rivals[key]])] if key in rivals else ["", "", ""]
        rows.append([*key, *accuracies, "{:.1f} to {:.1f}".format(*sample.interval(own)), str(own.sum()), *test])
    unlike = [*left_out, *_unlike_audio(experiments, ids, conditions)]
    caveats = "; ".join(dict.fromkeys(filter(None, [*(text for own in experiments for text in own.caveats), *unlike])))
    warnings = [*unlike, *_differences(experiments, conditions)]
    warnings += _relabelled(experiments, ids)
    warnings += [
        f"{own.name} has none of those systems" for own in experiments if systems and not {*own.systems} & {*systems}
    ]
    measure = "Mean accuracy over words" if sample.is_weighted else "Word accuracy"
    caption = f"{measure} (%) on {counted(len(ids), 'utterance')} in {counted(len(conditions), 'condition')}."
    if sample.is_weighted:
        caption += f" {imbalance(words)}"
        for name in dict.fromkeys(name for name, _ in wrong):
            key = max((key for key in wrong if key[0] == name), key=lambda key: sample.accuracy(wrong[key]))
            if weak := weak_words(words, wrong[key]):
                caption += f" In {name}, {key[1]} fails most on {weak}."
    return Comparison(rows, f"{caption} {sample.method}" + f" Read with care: {caveats}." * bool(caveats), warnings)


def _names(workdirs: Sequence[Path]) -> list[str]:
    """What tells their paths apart."""
    paths = [work.resolve() for work in workdirs]
    if len(set(paths)) < len(paths):
        raise InputError("a work directory is named twice.")
    shared = commonpath([path.parent for path in paths])
    return [str(path.relative_to(shared)) for path in paths]


def _paired(experiments: Sequence[_Experiment]) -> tuple[list[str], list[str]]:
    """The ids that name the same recording in all, and what must be said of those that do not."""
    shared = [id_ for id_ in experiments[0].tested if all(id_ in other.tested for other in experiments)]
    if not shared:
        raise InputError("these experiments tested no utterance in common, so they cannot be paired.")
    ids, said = shared, []
    for first, other in combinations(experiments, 2):
        if odd := {id_ for id_ in ids if not first.heard.same_recording(other.heard, id_)}:
            ids = [id_ for id_ in ids if id_ not in odd]
            said.append(
                f"{first.name} and {other.name} have different recordings under {counted(len(odd), 'shared id')}, "
                f"such as {some(sorted(odd), 3)}"
            )
    if not ids:
        raise InputError(f"{said[-1]}, so they cannot be paired. Test both on one corpus.")
    return ids, [f"{text}, which are left out" for text in said]


def _unlike_audio(experiments: Sequence[_Experiment], ids: Sequence[str], conditions: Sequence[str]) -> Iterator[str]:
    first = experiments[0]
    for other in experiments[1:]:
        same = {name: first.heard.same_condition(other.heard, name, ids) for name in conditions}
        between = f"between {first.name} and {other.name}"
        if odd := [name for name in conditions if same[name] is False]:
            yield f"the test audio differs {between}, in {some(odd)}{_cause(first, other)}"
        if odd := [name for name in conditions if same[name] is None]:
            yield f"the test audio of {some(odd)} may differ {between}, since data/ lacks it{_cause(first, other)}"


def _cause(first: _Experiment, other: _Experiment) -> str:
    odd = [k for k, value in first.test_audio.items() if other.test_audio.get(k) != value]
    return f" (their settings differ in {some(odd)})" if odd else ""


def _differences(experiments: Sequence[_Experiment], conditions: Sequence[str]) -> Iterator[str]:
    shared = set.intersection(*(set(experiment.tested) for experiment in experiments))
    for own in experiments:
        if extra := sorted(own.tested.keys() - shared):
            yield f"the utterances differ: {len(extra):,} that {own.name} tested are left out, such as {some(extra, 3)}"
        if extra := [name for name in own.conditions if name not in conditions]:
            yield f"the conditions differ: {some(extra)} of {own.name} left out"


def _relabelled(experiments: Sequence[_Experiment], ids: Sequence[str]) -> Iterator[str]:
    first = experiments[0]
    for own in experiments:
        for field, name in ("fold", "folds"), ("word", "labels"), ("speaker", "speakers"):
            if odd := [id_ for id_ in ids if getattr(own.tested[id_], field) != getattr(first.tested[id_], field)]:
                yield f"the {name} differ between {first.name} and {own.name}, for {some(odd, 3)}"


def _latex(text: str) -> str:
    escaped = re.sub(r"[\\~^<>&%$#_{}]", lambda match: _LATEX.get(match[0], f"\\{match[0]}"), text)
    return f"{{}}{escaped}" if escaped.startswith(("[", "*")) else escaped  # or `\\` would take it as its option
