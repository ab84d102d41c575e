"""Stage 8: learn how to fuse the streams, from held-out scores."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from wordfuse.decisions.fusion import Fusion, learns
from wordfuse.decisions.scores import load_held_out, stack
from wordfuse.decisions.settings import FusionSettings
from wordfuse.decisions.streams import Streams
from wordfuse.experiment.output import Output


def run(
    out: Output, tables: Sequence[Sequence[Path]], text: Mapping[str, str], rule: str | Path, settings: FusionSettings
) -> None:
    """`tables` has each stream's folders."""
    if not learns(rule):
        Fusion(rule, {}, settings).save(out.folder)
        return
    held_out = Streams.of(*map(stack, load_held_out(tables)))
    Fusion.fit(rule, held_out, text, settings).save(out.folder)
    print(f"fitted {rule} on {len(held_out.ids)} held-out rows")
