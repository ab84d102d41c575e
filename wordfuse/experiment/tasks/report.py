"""Stage 10: `results/`."""

import shutil
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

from wordfuse.corpus.datadir import read_data_dir, read_label
from wordfuse.corpus.splits import main_splits
from wordfuse.evaluation.figures import draw_figures
from wordfuse.evaluation.lip_figures import pca_modes
from wordfuse.evaluation.markdown import results_page, summary
from wordfuse.evaluation.plotting import save_figure
from wordfuse.evaluation.results import Condition, Results
from wordfuse.evaluation.tables import write_tables, write_timing
from wordfuse.experiment.output import Output, Stamp
from wordfuse.models.model import Model
from wordfuse.textfiles import write_text


def run(
    out: Output,
    title: str,
    data: Path,
    conditions: Sequence[tuple[str, str, float]],
    tables: Sequence[tuple[str, str, str, Path]],
    fusions: Mapping[str, Sequence[str]],
    seen: Mapping[str, Sequence[str]],
    speech_power: str,
    lip_model: Path | None,
    pictures: Path | None,
    jobs: Sequence[tuple[int, Path]],
) -> None:
    """`tables` lists split, system, condition and folder; `jobs` the stage and folder of all that led here."""
    folders: dict[tuple[str, str], list[Path]] = {}
    for _split, system, condition, folder in tables:
        folders.setdefault((system, condition), []).append(folder)
    folds = main_splits(read_data_dir(data))[:-1]
    tested = [fold for fold in folds if any(fold.name == split for split, *_ in tables)]
    stamps = [(stage, stamp) for stage, folder in jobs if (stamp := Stamp.read(folder))]
    results = Results(
        title,
        read_label(data),
        tested,
        len(folds),
        [Condition(*condition) for condition in conditions],
        fusions,
        folders,
        seen,
    )
    write_tables(out.folder, results)

    figures = out.folder / "figures"
    draw_figures(figures, results)
    if lip_model and (transform := Model.load(lip_model).transform) and transform.pca:
        save_figure(pca_modes(transform.pca), figures / "pca_modes.png", results.caveats)
    if pictures:
        figures.mkdir(exist_ok=True)
        shutil.copy(pictures / "lip_pipeline.png", figures)
    notes = list(dict.fromkeys(note for _, stamp in sorted(stamps, key=lambda pair: pair[0]) for note in stamp.notes))
    drawn = {path.name for path in figures.glob("*.png")}
    write_text(out.folder / "RESULTS.md", results_page(results, speech_power, notes, drawn))
    write_text(out.folder / "summary.txt", summary(results))

    spent = [(stage, stamp.started, stamp.ended, stamp.cpu_seconds) for stage, stamp in stamps]
    write_timing(out.folder, [*spent, (10, out.started, time.time(), time.process_time() - out.cpu_started)])
