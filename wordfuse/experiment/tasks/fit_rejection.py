"""Stage 9: learn a confidence and choose a threshold, from held-out speakers and words."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from wordfuse.corpus.splits import is_made_up
from wordfuse.decisions.rejection import HeldOut, Kind, Rejector
from wordfuse.decisions.scores import load_held_out, stack
from wordfuse.decisions.settings import RejectionSettings
from wordfuse.experiment.output import Output


def run(
    out: Output,
    tables: Sequence[tuple[Path, bool, Sequence[str]]],
    text: Mapping[str, str],
    method: str,
    settings: RejectionSettings,
) -> None:
    """`tables` has each one's folder, whether it is in noise, and the words that were left out of its model."""
    (loaded,), kinds, right, noisy = load_held_out([[folder for folder, *_ in tables]]), [], [], []
    for table, (_, in_noise, left_out) in zip(loaded, tables, strict=True):
        for id_, word in table.hypotheses().items():
            kinds.append(_kind(id_, text, left_out))
            right.append(word == text.get(id_))
            noisy.append(in_noise)
    held_out = HeldOut(stack(loaded), np.array(right), np.array(kinds), np.array(noisy))
    rejector = Rejector.fit(method, held_out, settings)
    rejector.save(out.folder)
    if not held_out.shows(settings.false_alarm / 100):
        out.note(
            "too few recordings can be held out to show the false-alarm rate, so the threshold is a cautious guess"
        )
    accepted = rejector.scores(held_out.table) > rejector.threshold
    print(f"threshold {rejector.threshold:.4f}. Of the held-out rows it accepts:")
    for kind in sorted(set(kinds)):
        for rows in held_out.groups(kind):
            print(f"  {kind}{' in noise' * held_out.noisy[rows][0].item()}: {accepted[rows].sum()} of {rows.sum()}")


def _kind(id_: str, text: Mapping[str, str], left_out: Sequence[str]) -> Kind:
    if id_ in text:
        return "left out" if text[id_] in left_out else "command"
    return "made up" if is_made_up(id_) else "noise"
