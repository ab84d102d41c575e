"""Stage 11: the system that was trained on all the data, as one folder that needs nothing beside it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Literal

import numpy as np

from wordfuse.arrays import Array
from wordfuse.corpus.datadir import read_data_dir, read_label
from wordfuse.corpus.settings import Microphone
from wordfuse.corpus.streaming import file_blocks
from wordfuse.corpus.utterance import UNKNOWN
from wordfuse.decisions.fusion import Fusion
from wordfuse.decisions.rejection import Rejector
from wordfuse.experiment.output import Output
from wordfuse.models.model import Model
from wordfuse.recognizer.export import Manifest, Stream
from wordfuse.recognizer.recognizer import Recognizer
from wordfuse.recognizer.spotter import spot

WINDOW_SECONDS, WINDOW_MARGIN = (1.2, 5.0), 0.6


def run(
    out: Output,
    system: str,
    data: Path,
    streams: Sequence[tuple[str, Microphone]],
    microphones: int,
    models: Mapping[str, Path],
    fusion: Path | None,
    rejector: Path,
    background: Path | None,
    false_words_per_hour: float,
    threshold: float | Literal["auto"],
) -> None:
    """`streams` has each one's model and microphone."""
    for name, folder in models.items():
        Model.load(folder).export(out.folder / "models" / name)
    if fusion:
        Fusion.load(fusion).save(out.folder / "fusion")
    (chosen := Rejector.load(rejector)).save(out.folder / "rejection")
    if threshold != "auto":
        out.note(
            f"the threshold is export.threshold's {threshold:g}, not stage 9's {chosen.threshold:.3f}, at which the "
            f"report measures. Of held-out speakers' right answers it rejects {chosen.misses(threshold):.1%}."
        )
        chosen = replace(chosen, threshold=threshold)
    durations = [u.duration or 0 for u in read_data_dir(data) if u.word != UNKNOWN]
    manifest = Manifest(
        system=system,
        label=read_label(data),
        streams=tuple(Stream(model=model, microphone=microphone) for model, microphone in streams),
        microphones=microphones,
        threshold=chosen.threshold,
        window_seconds=round(float(np.clip(np.quantile(durations, 0.98) + WINDOW_MARGIN, *WINDOW_SECONDS)), 2),
    )
    manifest.save(out.folder)
    if background:
        threshold = _site_threshold(out, background, false_words_per_hour, chosen)
        manifest.model_copy(update={"threshold": threshold}).save(out.folder)


def _site_threshold(out: Output, background: Path, per_hour: float, chosen: Rejector) -> float:
    """It never falls under the chosen one, which keeps other words out."""
    blocks, rate = file_blocks(background)
    lengths: list[int] = []

    def counted(block: Array) -> Array:
        lengths.append(len(block))
        return block

    found = [word.confidence for word in spot(Recognizer.load(out.folder), map(counted, blocks), rate)]
    hours = sum(lengths) / rate / 3600
    threshold = max([chosen.threshold, *sorted(found, reverse=True)[int(per_hour * hours) :]])
    too_short = f" It takes {1 / per_hour:.2g} h to show that rate." if 0 < per_hour * hours < 1 else ""
    out.note(
        f"{background.name} ({60 * hours:.1f} min) gives {len(found)} false words at the threshold "
        f"{chosen.threshold:.3f}, and {sum(own > threshold for own in found)} at {threshold:.3f}, which is exported. "
        f"Of held-out speakers' right answers it rejects {chosen.misses(threshold):.1%}, instead of "
        f"{chosen.misses(chosen.threshold):.1%}.{too_short}"
    )
    return threshold
