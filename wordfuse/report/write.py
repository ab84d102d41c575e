"""Writing all of `results/`."""

import shutil
import time
from collections.abc import Sequence
from pathlib import Path

from wordfuse.models.model import Model
from wordfuse.report.figures import accuracy_figures
from wordfuse.report.headline import write_headline
from wordfuse.report.lip_figures import pca_modes
from wordfuse.report.markdown import results_page, summary
from wordfuse.report.page import report_page
from wordfuse.report.plotting import save_figure
from wordfuse.report.privacy import MEDIA
from wordfuse.report.rejection import read_verdicts, write_rejection
from wordfuse.report.reported import Reported
from wordfuse.report.results import Results
from wordfuse.report.room_plan import room_plan
from wordfuse.report.tables import Spent, timing, write_table, write_tables
from wordfuse.scoring.finished import ABOUT, ABOUT_VERSION
from wordfuse.textfiles import write_json, write_text

# Where two experiments' test audio differs, `compare` names those of these settings that differ.
TEST_AUDIO = "corpus.rate", "noise.seed", "noise.speech_power", "room."


def write_results(
    folder: Path, reported: Reported, notes: Sequence[str], jobs: Sequence[Spent], started: float, cpu_started: float
) -> None:
    """`notes` and `jobs` are of the earlier stages. This one began at those readings of the two clocks."""
    results = Results(reported)
    write_tables(folder, results)
    verdicts = read_verdicts(results)
    headline = list(write_headline(folder, results, verdicts))
    rejection = list(write_rejection(folder, results, verdicts))
    (folder / MEDIA).mkdir(exist_ok=True)
    _draw(folder, results)
    drawn = {path.stem: str(path.relative_to(folder)) for path in folder.glob("*/*.png")}
    write_text(folder / "RESULTS.md", markdown := results_page(results, headline, rejection, notes, drawn))
    write_text(folder / "summary.txt", summary(results, headline))
    audio = {key: value for key, value in reported.settings.items() if key.startswith(TEST_AUDIO)}
    write_json(folder / ABOUT, {"version": ABOUT_VERSION, "caveats": results.caveats or "", "test_audio": audio})
    spent = timing([*jobs, (10, started, time.time(), time.process_time() - cpu_started)])
    write_table(folder / "timing.tsv", spent, decimals=1)
    write_text(folder / "report.html", report_page(results, markdown, folder))


def _draw(folder: Path, results: Results) -> None:
    reported = results.reported
    for name, figure in accuracy_figures(results):
        save_figure(figure, folder / "figures" / f"{name}.png", results.caveats)
    if results.room and results.room.geometry:
        save_figure(room_plan(results.room), folder / "figures" / "room.png")
    if reported.lip_model and (transform := Model.load(reported.lip_model).transform) and transform.pca:
        save_figure(pca_modes(transform.pca), folder / MEDIA / "pca_modes.png", results.caveats)
    if reported.lip_pictures:
        shutil.copy(reported.lip_pictures / "lip_pipeline.png", folder / MEDIA)
