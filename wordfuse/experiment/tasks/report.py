"""Stage 10: `results/`."""

from collections.abc import Sequence
from pathlib import Path

from wordfuse.experiment.output import Output
from wordfuse.experiment.stamp import Stamp
from wordfuse.report.reported import Reported
from wordfuse.report.write import write_results


def run(out: Output, reported: Reported, jobs: Sequence[tuple[int, Path]]) -> None:
    """`jobs` has the stage and folder of all that led here."""
    stamps = [(stage, stamp) for stage, folder in jobs if (stamp := Stamp.read(folder))]
    notes = list(dict.fromkeys(note for _, stamp in sorted(stamps, key=lambda pair: pair[0]) for note in stamp.notes))
    spent = [(stage, stamp.started, stamp.ended, stamp.cpu_seconds) for stage, stamp in stamps]
    write_results(out.folder, reported, notes, spent, out.started, out.cpu_started)
