"""What the exported system does with its default threshold: the first part of the results, and `export.tsv`."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import pandas as pd

from wordfuse.corpus.utterance import NOBODY
from wordfuse.errors import counted
from wordfuse.report.reported import TALK
from wordfuse.report.results import Results
from wordfuse.report.tables import write_table
from wordfuse.scoring.acceptance import HEADINGS, Acceptance, shortfalls
from wordfuse.scoring.prose import markdown_table

COLUMNS = "system", "conditions", "commands", "accepted_right", "rejected", "wrong", "accuracy", "others", "let_in"


def write_headline(folder: Path, results: Results, verdicts: pd.DataFrame) -> Iterator[str]:
    """Write the table, and yield paragraphs that read as text and as Markdown. Without an export there are none."""
    system = results.reported.exported
    if (rows := verdicts[(verdicts["system"] == system) & (verdicts["method"] == "confidence")]).empty:
        return

    def heard_in(conditions: Sequence[str]) -> Acceptance:
        return Acceptance.of(rows[rows["condition"].isin(conditions)])

    groups = {name: heard_in(conditions) for name, conditions in (results.columns | {TALK: [TALK]}).items()}
    lines = [
        (system, name, of.right.total, *(share.percent for share in of.of_commands), of.let_in.total, of.let_in.percent)
        for name, of in groups.items()
        if of.right.total or of.let_in.total
    ]
    write_table(folder / "export.tsv", pd.DataFrame(lines, columns=COLUMNS))

    quiet, noisy, talk = groups["clean"], heard_in([*results.noisy]), groups[TALK]
    speakers = {utterance.speaker for utterance in results.utterances}
    tested = counted(quiet.right.total, "test command")
    if NOBODY not in speakers:
        unheard = "" if any(fold.shares_speakers for fold in results.folds) else " whom it had not heard"
        tested += f" by {counted(len(speakers), 'speaker')}{unheard}"
    alike = " Each recording counts once here." if results.unbalanced else ""
    yield f"The exported system, `{system}`, with its default threshold, on {tested}.{alike}"
    table = [["commands", *HEADINGS], ["in quiet", *map(str, quiet.of_commands)]]
    if results.noisy:
        snrs = " to ".join(dict.fromkeys(f"{snr:g}" for snr in (results.snrs[0], results.snrs[-1])))
        table.append([f"in noise, {snrs} dB", *map(str, noisy.of_commands)])
    yield markdown_table(table)
    yield _other_speech(quiet, noisy, talk)
    cautions = list(shortfalls(quiet.right.recordings, talk.let_in.recordings + quiet.let_in.recordings, speakers))
    if NOBODY in speakers:
        cautions.append(
            "The speakers are not known, so new voices were not measured. Name them with `speaker_pattern`."
        )
    if cautions:
        yield " ".join(cautions)


def _other_speech(quiet: Acceptance, noisy: Acceptance, talk: Acceptance) -> str:
    measured = [talk.let_in.among("excerpt", "of talk")] if talk.let_in.total else []
    if quiet.let_in.total:
        in_noise = f" in quiet, and {noisy.let_in} in noise" if noisy.let_in.total else ""
        measured.append(quiet.let_in.among("recording", "of other words") + in_noise)
    if measured:
        return f"Other speech let in: {'; '.join(measured)}."
    return (
        "Other speech was not measured. To measure it, give `--talk-dir`, or record other words and leave them out "
        "of `corpus.vocabulary`."
    )
