"""`wordfuse evaluate`: what an export does with new recordings."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from io import TextIOWrapper
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import cast

import numpy as np
import pandas as pd

from wordfuse.corpus.datadir import is_cut
from wordfuse.corpus.utterance import NOBODY, UNKNOWN, Clip, Fault, Found, faults_in, utterances_in
from wordfuse.errors import InputError, counted, describe, fault_list, some
from wordfuse.intake.corrections import as_written
from wordfuse.recognizer.answers import answers, as_heard
from wordfuse.recognizer.recognizer import Recognizer
from wordfuse.recognizer.recordings import read_recordings
from wordfuse.scoring.acceptance import HEADINGS, Acceptance, Outcome, outcomes, shortfalls
from wordfuse.scoring.detection import judged
from wordfuse.scoring.prose import markdown_table
from wordfuse.textfiles import isolated, write_tsv

THRESHOLDS = 0.1, 0.3, 0.5, 0.7, 0.8, 0.9, 0.95, 0.99
LISTED_ERRORS = 50  # of each kind
TSV_COLUMNS = "utt", "speaker", "said", "best", "confidence", "outcome", "file", "start", "end", "fault"


def evaluate(
    model_dir: Path,
    corpus: Path,
    threshold: float | None,
    settings: Sequence[str],
    tsv: Path | None,
    grammar: Path | None = None,
) -> None:
    """Recordings that cannot be used are named in an error, once the others have been measured."""
    if tsv and tsv.resolve().is_relative_to(corpus.resolve()):
        raise InputError(f"--tsv {tsv} would write into the corpus. Name a file outside {corpus}.")
    recognizer = Recognizer.load(model_dir, grammar)
    if rate := recognizer.rate:  # a damaged graph shows at its first use, and is no fault of a recording
        recognizer.decide([np.sin(np.arange(rate // 2, dtype=np.float32)) / 2] * recognizer.microphones)
    threshold = recognizer.manifest.threshold if threshold is None else threshold
    with TemporaryDirectory(prefix="wordfuse-") as scratch:
        listing = read_recordings(corpus, recognizer.words, Path(scratch), settings, recognizer.hears_sentences)
        for note in listing.notes:
            print(f"note: {note}", file=sys.stderr)
        table, faults = _recognised(recognizer, listing.found)
    # An archive's files are named as if it were a folder.
    table["file"] = [file.removeprefix(f"{scratch}/") for file in table["file"]]
    faults = [Fault(as_written(f.id), as_written(f.cause).replace(f"{scratch}/", "")) for f in faults]
    table = _at(table, threshold)
    if tsv:
        _write_answers(tsv, table, faults)
    if len(table):
        cast(TextIOWrapper, sys.stdout).reconfigure(errors="replace")
        print(
            *_summary(table, recognizer, threshold),
            *_details(table, threshold, not recognizer.hears_sentences),
            *_errors(table),
            sep="\n\n",
        )
    if faults:
        headline = f"{counted(len(faults), 'recording')} cannot be used, and the figures are without them"
        raise fault_list(headline, [f"{fault.id}  {fault.cause}" for fault in faults], "Repair or remove them.")
    if table.empty:
        raise InputError(f"the settings leave no recording of {corpus} to measure.")


def _recognised(recognizer: Recognizer, found: Found) -> tuple[pd.DataFrame, list[Fault]]:
    """A row for each answer, with the best `word` and its `score`, as in stage 9's verdicts."""
    rows, faults = [], faults_in(found)
    for utterance in (heard for listed in utterances_in(found) for heard in as_heard(recognizer, listed)):
        try:
            for part, result in list(answers(recognizer, utterance)):
                clip = cast(Clip, part.clip)
                names = map(as_written, (part.id, part.speaker, part.word, clip.path))
                rows.append((*names, *_times(clip), result.best, result.confidence, part.audio != utterance.audio))
        except (InputError, OSError) as error:
            faults.append(Fault(utterance.id, describe(error)))
    table = pd.DataFrame(rows, columns=["utt", "speaker", "said", "file", "start", "end", "word", "score", "excerpt"])
    commands = table[table["said"].map(recognizer.listens_for).astype(bool)]
    return judged(table, dict(zip(commands["utt"], commands["said"], strict=True))), faults


def _times(clip: Clip) -> tuple[str, str]:
    return f"{clip.start:.3f}" if is_cut(clip) else "", "" if clip.end is None else f"{clip.end:.3f}"


def _at(table: pd.DataFrame, threshold: float) -> pd.DataFrame:
    table = table.assign(accepted=table["score"] > threshold)
    return table.assign(outcome=outcomes(table))


def _summary(table: pd.DataFrame, recognizer: Recognizer, threshold: float) -> Iterator[str]:
    manifest, whole = recognizer.manifest, Acceptance.of(table)
    whose = "its own" if threshold == manifest.threshold else f"its own is {manifest.threshold:.3f}"
    yield f"{manifest.system} at the threshold {threshold:.3f} ({whose})."
    lines = [f"Commands were not measured: no recording is labelled as {some(recognizer.words)}, the export's words."]
    if whole.right.total:
        lines = [
            f"Commands: {whole.right.among('recording')} accepted and right, {whole.rejected} rejected, "
            f"{whole.wrong} wrong."
        ]
    if whole.let_in.total:
        lines.append(f"Other speech let in: {whole.let_in.among('recording')}.")
    else:
        lines.append("Other speech was not measured. Add recordings of other words, or a folder _unknown_ of talk.")
    if whole.right.total:
        best = "sentence" if recognizer.hears_sentences else "word"
        lines.append(f"Without rejection, the best {best} is right for {whole.accuracy} of the commands.")
    if whole.right.total and recognizer.hears_sentences:
        from wordfuse.scoring.wer import wer_lines  # isolated words do without kaldialign

        commands = table[table["answer"] != "intruder"].set_index("utt")
        heard = commands["word"].replace(UNKNOWN, "")
        lines.append(
            wer_lines(
                dict(zip(heard.index, commands["said"], strict=True)), dict(zip(heard.index, heard, strict=True))
            ).partition("\n")[0]
        )
    if recognizer.hears_sentences and (
        outside := [s for s in table["said"] if s != UNKNOWN and not recognizer.listens_for(s)]
    ):
        unknown = sorted({word for said in outside for word in said.split()} - {*recognizer.words})
        lines.append(f"Outside its grammar, so other speech and not in the WER: {counted(len(outside), 'sentence')}.")
        lines += [f"It does not know {some([*map(isolated, unknown)], 20)}."] if unknown else []
    yield "\n".join(lines)
    speakers = set(table.loc[table["answer"] != "intruder", "speaker"])
    cautions = list(shortfalls(whole.right.total, whole.let_in.total, speakers))
    if len(cut := table.loc[table["excerpt"], "file"]):
        cautions.append(
            f"Other speech in {counted(cut.nunique(), 'long file')} is cut into {len(cut):,} excerpts of "
            f"{manifest.window_seconds:g} s, and each counts as a recording."
        )
    if manifest.label:
        cautions.append(f"Of the export's training data: {manifest.label}.")
    if cautions:
        yield "\n".join(cautions)


def _details(table: pd.DataFrame, threshold: float, by_word: bool) -> Iterator[str]:
    other = table["answer"] == "intruder"
    if by_word and not other.all():
        yield from ("By word:", _grouped("word", _hardest_first(table[~other], "said")))
    if by_word and (table.loc[other, "said"] != UNKNOWN).any():
        yield from ("Words that the export does not know:", _grouped("word", _hardest_first(table[other], "said")))
    if (table["speaker"] != NOBODY).any():
        yield from ("By speaker:", _grouped("speaker", _hardest_first(table, "speaker")))
    names = {cut: f"{cut:g}" for cut in THRESHOLDS} | {threshold: f"{threshold:.3f} (used)"}
    tried = [(names[cut], Acceptance.of(_at(table, cut))) for cut in sorted(names)]
    yield from ("At other thresholds:", _grouped("threshold", tried))


def _hardest_first(table: pd.DataFrame, column: str) -> list[tuple[str, Acceptance]]:
    groups = [(isolated(str(name)), Acceptance.of(rows)) for name, rows in table.groupby(column)]
    return sorted(groups, key=lambda g: (0, g[1].right.percent) if g[1].right.total else (1, -g[1].let_in.percent))


def _grouped(heading: str, groups: Sequence[tuple[str, Acceptance]]) -> str:
    """Without the columns for commands, or for other speech, if there is none."""
    commands, others = any(each.right.total for _, each in groups), any(each.let_in.total for _, each in groups)
    rows = [[heading, *(["commands", *HEADINGS] if commands else []), *(["other speech", "let in"] if others else [])]]
    for name, each in groups:
        of_commands = [f"{each.right.total:,}", *map(str, each.of_commands)] if commands else []
        rows.append([name, *of_commands, *([f"{each.let_in.total:,}", str(each.let_in)] if others else [])])
    return markdown_table(rows, escaped=False)


def _errors(table: pd.DataFrame) -> Iterator[str]:
    """The surest first."""
    kinds = {Outcome.WRONG: "Wrong", Outcome.LET_IN: "Other speech let in", Outcome.REJECTED: "Rejected"}
    for outcome, heading in kinds.items():
        if len(errors := table[table["outcome"] == outcome].sort_values("score", ascending=False, kind="stable")):
            rows = [["file", "said", "best word", "confidence"]]
            for row in errors.head(LISTED_ERRORS).to_dict("records"):
                place = f"{row['file']} from {row['start']} s" if row["start"] else row["file"]
                rows.append([place, isolated(row["said"]), isolated(row["word"]), f"{row['score']:.3f}"])
            more = f"; these are the {LISTED_ERRORS} surest, and --tsv gives all" if len(errors) > LISTED_ERRORS else ""
            yield from (f"{heading} ({len(errors):,}{more}):", markdown_table(rows, names=3, escaped=False))


def _write_answers(path: Path, table: pd.DataFrame, faults: Iterable[Fault]) -> None:
    rows = table.assign(best=table["word"], confidence=table["score"].map("{:.8g}".format)).to_dict("records")
    rows += [{"utt": fault.id, "outcome": "unusable", "fault": fault.cause} for fault in faults]
    write_tsv(path, TSV_COLUMNS, ([row.get(column, "") for column in TSV_COLUMNS] for row in rows))
