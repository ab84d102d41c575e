"""Several experiments' results side by side, on the utterances and conditions that they share."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from os.path import commonpath
from pathlib import Path

import numpy as np

from wordfuse.arrays import Array
from wordfuse.corpus.datadir import read_data_dir
from wordfuse.corpus.utterance import Utterance
from wordfuse.errors import InputError, counted, some, suggestion
from wordfuse.evaluation.prose import Rows, markdown_table, plain
from wordfuse.evaluation.reported import ABOUT, ABOUT_VERSION
from wordfuse.evaluation.statistics import Sample, accuracy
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
            return cls(
                name, table.parent, systems, conditions, tested, about["caveats"].split("; "), about["test_audio"]
            )
        except (ValueError, KeyError, TypeError) as error:
            raise InputError(
                f"{table.parent / ABOUT} is damaged, or from a later wordfuse. Run stage 10 again."
            ) from error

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
    ids = [id_ for id_ in first.tested if all(id_ in own.tested for own in experiments)]
    if not ids:
        raise InputError("these experiments tested no utterance in common, so they cannot be paired.")
    conditions = [name for name in first.conditions if all(name in own.conditions for own in experiments)]
    wrong = {
        (own.name, system): own.wrong(system, conditions, ids)
        for own in experiments
        for system in own.systems
        if not systems or system in systems
    }
    leading = next(iter(wrong))[0]
    best = min((key for key in wrong if key[0] == leading), key=lambda key: wrong[key].sum())
    rivals = {key: (leading, key[1]) if key[0] != leading and (leading, key[1]) in wrong else best for key in wrong}
    del rivals[best]
    sample = Sample.of([first.tested[id_].speaker for id_ in ids])

    snrs = np.array([first.conditions[name] for name in conditions])
    columns = {f"{snr} dB" if snr else "clean": snrs == snr for snr in dict.fromkeys(snrs.tolist())}
    rows = [["experiment", "system", *columns, "all", "95% interval", "errors", "against", "p", "verdict"]]
    for key, own in wrong.items():
        accuracies = [f"{accuracy(part):.1f}" for part in (*(own[chosen] for chosen in columns.values()), own)]
        test = [": ".join(rivals[key]), *sample.verdict(own, wrong[rivals[key]])] if key in rivals else ["", "", ""]
        rows.append([*key, *accuracies, "{:.1f} to {:.1f}".format(*sample.interval(own)), str(own.sum()), *test])
    caveats = "; ".join(dict.fromkeys(filter(None, (text for own in experiments for text in own.caveats))))
    warnings = [*_differences(experiments, ids, conditions)]
    warnings += [
        f"{own.name} has none of those systems" for own in experiments if systems and not {*own.systems} & {*systems}
    ]
    caption = f"Word accuracy (%) on {counted(len(ids), 'utterance')} in {counted(len(conditions), 'condition')}."
    return Comparison(rows, f"{caption} {sample.method}" + f" Read with care: {caveats}." * bool(caveats), warnings)


def _names(workdirs: Sequence[Path]) -> list[str]:
    """What tells their paths apart."""
    paths = [work.resolve() for work in workdirs]
    if len(set(paths)) < len(paths):
        raise InputError("a work directory is named twice.")
    shared = commonpath([path.parent for path in paths])
    return [str(path.relative_to(shared)) for path in paths]


def _differences(experiments: Sequence[_Experiment], ids: Sequence[str], conditions: Sequence[str]) -> Iterator[str]:
    first = experiments[0]
    for own in experiments:
        if extra := sorted(own.tested.keys() - set(ids)):
            yield f"the utterances differ: {len(extra):,} that {own.name} tested are left out, such as {some(extra, 3)}"
        if extra := [name for name in own.conditions if name not in conditions]:
            yield f"the conditions differ: {some(extra)} of {own.name} left out"
        if odd := [key for key, value in first.test_audio.items() if own.test_audio.get(key) != value]:
            yield f"the test audio differs between {first.name} and {own.name}, in {some(odd)}"
        for field, name in ("fold", "folds"), ("word", "labels"), ("speaker", "speakers"):
            if odd := [id_ for id_ in ids if getattr(own.tested[id_], field) != getattr(first.tested[id_], field)]:
                yield f"the {name} differ between {first.name} and {own.name}, for {some(odd, 3)}"


def _latex(text: str) -> str:
    escaped = re.sub(r"[\\~^<>&%$#_{}]", lambda match: _LATEX.get(match[0], f"\\{match[0]}"), text)
    return f"{{}}{escaped}" if escaped.startswith(("[", "*")) else escaped  # or `\\` would take it as its option
