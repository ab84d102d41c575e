"""Stage 10: `results/`."""

import shutil
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

from wordfuse.corpus.datadir import read_data_dir, read_label
from wordfuse.corpus.splits import main_splits
from wordfuse.decisions.settings import RejectionSettings
from wordfuse.decisions.verdicts import Verdicts
from wordfuse.evaluation.breakdown import confusion_figure, write_breakdown
from wordfuse.evaluation.detection import Detection
from wordfuse.evaluation.figures import accuracy_figures
from wordfuse.evaluation.lip_figures import pca_modes
from wordfuse.evaluation.markdown import results_page, summary
from wordfuse.evaluation.page import Media, report_page
from wordfuse.evaluation.plotting import save_figure
from wordfuse.evaluation.rejection import Rejections
from wordfuse.evaluation.results import Condition, Results
from wordfuse.evaluation.room_figures import accuracy_by_position, room_plan
from wordfuse.evaluation.tables import write_tables, write_timing
from wordfuse.experiment.output import Output, Stamp
from wordfuse.models.discrete import Discrete
from wordfuse.models.evidence import word_entropy
from wordfuse.models.hmm import Hmm
from wordfuse.models.model import Model
from wordfuse.simulate.room import Room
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
    verdicts: Sequence[tuple[str, str, str, Path]],
    rejection: RejectionSettings,
    discrete_model: Path | None,
    room: Path | None,
    lip_model: Path | None,
    pictures: Path | None,
    deaf: Sequence[str],
    exported: str,
    audio: Mapping[str, Path],
    mouths: Path | None,
    settings: Mapping[str, str],
    jobs: Sequence[tuple[int, Path]],
) -> None:
    """`tables` lists split, system, condition and folder; `verdicts` system, method, condition and folder; `jobs`
    the stage and folder of all that led here.
    """
    folders: dict[tuple[str, str], list[Path]] = {}
    for _split, system, condition, folder in tables:
        folders.setdefault((system, condition), []).append(folder)
    utterances, loaded_room = read_data_dir(data), Room.load(room) if room else None
    folds = main_splits(utterances)[:-1]
    tested = [fold for fold in folds if any(fold.name == split for split, *_ in tables)]
    stamps = [(stage, stamp) for stage, folder in jobs if (stamp := Stamp.read(folder))]
    results = Results(
        title,
        "; ".join(filter(None, [read_label(data), loaded_room.origin if loaded_room else ""])),
        tested,
        len(folds),
        [Condition(*condition) for condition in conditions],
        fusions,
        folders,
        seen,
        {u.id: loaded_room.position(u.id) for u in utterances} if loaded_room else {},
        deaf,
    )
    write_tables(out.folder, results)
    write_breakdown(out.folder, results)

    figures = out.folder / "figures"
    made = accuracy_figures(results)
    rejections = _rejections(verdicts, {u.id: u.word for u in utterances}, rejection, discrete_model)
    if confusions := confusion_figure(results):
        made["confusions"] = confusions
    if verdicts:
        rejections.write_tables(out.folder)
        made |= rejections.figures(title)
    if loaded_room:
        made["accuracy_by_position"] = accuracy_by_position(results)
        if loaded_room.geometry:
            save_figure(room_plan(loaded_room), figures / "room.png")
    for name, figure in made.items():
        save_figure(figure, figures / f"{name}.png", results.caveats)
    if lip_model and (transform := Model.load(lip_model).transform) and transform.pca:
        save_figure(pca_modes(transform.pca), figures / "pca_modes.png", results.caveats)
    if pictures:
        figures.mkdir(exist_ok=True)
        shutil.copy(pictures / "lip_pipeline.png", figures)
    notes = list(dict.fromkeys(note for _, stamp in sorted(stamps, key=lambda pair: pair[0]) for note in stamp.notes))
    drawn = {path.stem for path in figures.glob("*.png")}
    page = results_page(results, speech_power, exported, rejections.markdown() if verdicts else [], notes, drawn)
    write_text(out.folder / "RESULTS.md", page)
    write_text(out.folder / "summary.txt", summary(results))

    spent = [(stage, stamp.started, stamp.ended, stamp.cpu_seconds) for stage, stamp in stamps]
    write_timing(out.folder, [*spent, (10, out.started, time.time(), time.process_time() - out.cpu_started)])
    write_text(out.folder / "report.html", report_page(results, page, out.folder, Media(audio, mouths), settings))


def _rejections(
    verdicts: Sequence[tuple[str, str, str, Path]],
    text: Mapping[str, str],
    settings: RejectionSettings,
    discrete_model: Path | None,
) -> Rejections:
    folders: dict[tuple[str, str, str], list[Path]] = {}
    for system, method, condition, folder in verdicts:
        folders.setdefault((system, method, condition), []).append(folder)
    entropies = {}
    if discrete_model and isinstance((hmm := Model.load(discrete_model).hmm).emissions, Discrete):
        entropies = {word: word_entropy(Hmm(hmm.chains, hmm.emissions), word) for word in hmm.words}
    return Rejections(
        {key: Detection.of(Verdicts.load(own), text) for key, own in folders.items()}, settings, entropies
    )
