"""Raising an export's threshold until a recording of its site gives few enough false words."""

from pathlib import Path

from wordfuse.arrays import Array
from wordfuse.decisions.rejection import Rejector
from wordfuse.media.streaming import file_blocks
from wordfuse.recognizer.recognizer import Recognizer
from wordfuse.recognizer.spotter import spot


def site_threshold(export: Path, rejector: Rejector, background: Path, per_hour: float) -> tuple[float, str]:
    """It never falls under the rejector's, which keeps other words out. Also what to tell the user."""
    blocks, rate = file_blocks(background)
    lengths: list[int] = []

    def counted(block: Array) -> Array:
        lengths.append(len(block))
        return block

    found = [word.confidence for word in spot(Recognizer.load(export), map(counted, blocks), rate)]
    hours, before = sum(lengths) / rate / 3600, rejector.threshold
    threshold = max([before, *sorted(found, reverse=True)[int(per_hour * hours) :]])
    too_short = f" It takes {1 / per_hour:.2g} h to show that rate." if 0 < per_hour * hours < 1 else ""
    return threshold, (
        f"{background.name} ({60 * hours:.1f} min) gives {len(found)} false words at the threshold {before:.3f}, and "
        f"{sum(confidence > threshold for confidence in found)} at {threshold:.3f}, which is exported. Of held-out "
        f"speakers' right answers it rejects {rejector.misses(threshold):.1%}, instead of "
        f"{rejector.misses(before):.1%}.{too_short}"
    )
