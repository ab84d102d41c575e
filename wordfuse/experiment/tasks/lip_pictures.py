"""Stage 4: pictures by which to check the mouth images."""

from itertools import groupby, zip_longest
from pathlib import Path

from wordfuse.corpus.archive import read_features
from wordfuse.corpus.datadir import read_data_dir, read_label
from wordfuse.corpus.video import read_video
from wordfuse.experiment.output import Output
from wordfuse.features.description import read_description
from wordfuse.features.lips import lip_steps
from wordfuse.report.lip_figures import contact_sheet, lip_pipeline
from wordfuse.report.plotting import save_figure

SHEET_UTTERANCES = 40


def run(out: Output, data: Path, features: Path) -> None:
    label = read_label(data)
    usable = sorted((u for u in read_data_dir(features) if u.features), key=lambda utterance: utterance.speaker)
    by_speaker = [list(group) for _, group in groupby(usable, key=lambda utterance: utterance.speaker)]
    # Every speaker before any speaker's second, and each one's recordings from all over the list.
    each = -(-SHEET_UTTERANCES // len(by_speaker))
    rounds = zip_longest(*(group[:: max(len(group) // each, 1)] for group in by_speaker))
    shown = sorted([u for turn in rounds for u in turn if u][:SHEET_UTTERANCES], key=lambda utterance: utterance.id)
    images = {utterance.id: read_features(utterance.features) for utterance in shown if utterance.features}
    save_figure(contact_sheet(images), out.folder / "contact_sheet.png", label)

    out.note(f"check the mouth images by eye in {out.final}/contact_sheet.png")
    description, first = read_description(features), shown[0].id
    if description.kind != "lips" or not (settings := description.lips):
        return
    clip = next(utterance.video for utterance in read_data_dir(data) if utterance.id == first)
    assert clip
    save_figure(lip_pipeline(lip_steps(read_video(clip), settings), first), out.folder / "lip_pipeline.png", label)
