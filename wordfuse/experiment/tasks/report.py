"""Stage 10: `results/`."""

import time
from collections.abc import Sequence
from pathlib import Path

from wordfuse.evaluation.page import report_page
from wordfuse.evaluation.report import write_results
from wordfuse.evaluation.reported import Reported
from wordfuse.evaluation.results import Results
from wordfuse.evaluation.tables import write_timing
from wordfuse.experiment.output import Output, Stamp
from wordfuse.textfiles import write_text


def run(out: Output, reported: Reported, jobs: Sequence[tuple[int, Path]]) -> None:
    """`jobs` has the stage and folder of all that led here."""
    stamps = [(stage, stamp) for stage, folder in jobs if (stamp := Stamp.read(folder))]
    notes = list(dict.fromkeys(note for _, stamp in sorted(stamps, key=lambda pair: pair[0]) for note in stamp.notes))
    markdown = write_results(out.folder, results := Results(reported), notes)
    spent = [(stage, stamp.started, stamp.ended, stamp.cpu_seconds) for stage, stamp in stamps]
    write_timing(out.folder, [*spent, (10, out.started, time.time(), time.process_time() - out.cpu_started)])
    write_text(out.folder / "report.html", report_page(results, markdown, out.folder))
