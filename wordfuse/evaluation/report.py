"""The files of `results/`."""

import shutil
from collections.abc import Sequence
from pathlib import Path

from wordfuse.evaluation.breakdown import confusion_figure, write_breakdown
from wordfuse.evaluation.figures import accuracy_figures
from wordfuse.evaluation.lip_figures import pca_modes
from wordfuse.evaluation.markdown import results_page, summary
from wordfuse.evaluation.plotting import save_figure
from wordfuse.evaluation.privacy import MEDIA
from wordfuse.evaluation.rejection import Rejections
from wordfuse.evaluation.reported import ABOUT, ABOUT_VERSION
from wordfuse.evaluation.results import Results
from wordfuse.evaluation.room_figures import accuracy_by_position, room_plan
from wordfuse.evaluation.tables import write_tables
from wordfuse.models.model import Model
from wordfuse.textfiles import write_json, write_text

# Where two experiments' test audio differs, `compare` names those of these settings that differ.
TEST_AUDIO = "corpus.rate", "noise.seed", "noise.speech_power", "room."


def write_results(folder: Path, results: Results, notes: Sequence[str]) -> str:
    """All but the times and `report.html`. Returns `RESULTS.md`."""
    rejections = Rejections.of(results)
    write_tables(folder, results)
    write_breakdown(folder, results)
    if rejections.detections:
        rejections.write_tables(folder)
    _draw(folder, results, rejections)
    drawn = {path.stem: str(path.relative_to(folder)) for path in folder.glob("*/*.png")}
    page = results_page(results, rejections.markdown() if rejections.detections else [], notes, drawn)
    write_text(folder / "RESULTS.md", page)
    write_text(folder / "summary.txt", summary(results))
    audio = {key: value for key, value in results.reported.settings.items() if key.startswith(TEST_AUDIO)}
    write_json(folder / ABOUT, {"version": ABOUT_VERSION, "caveats": results.caveats, "test_audio": audio})
    return page


def _draw(folder: Path, results: Results, rejections: Rejections) -> None:
    reported, made = results.reported, accuracy_figures(results) | rejections.figures(results.title)
    if confusions := confusion_figure(results):
        made["confusions"] = confusions
    if results.room:
        made["accuracy_by_position"] = accuracy_by_position(results)
        if results.room.geometry:
            save_figure(room_plan(results.room), folder / "figures" / "room.png")
    if reported.lip_model and (transform := Model.load(reported.lip_model).transform) and transform.pca:
        save_figure(pca_modes(transform.pca), folder / MEDIA / "pca_modes.png", results.caveats)
    for name, figure in made.items():
        save_figure(figure, folder / "figures" / f"{name}.png", results.caveats)
    if reported.lip_pictures:
        (folder / MEDIA).mkdir(exist_ok=True)
        shutil.copy(reported.lip_pictures / "lip_pipeline.png", folder / MEDIA)
