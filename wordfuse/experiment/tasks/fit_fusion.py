"""Stage 8: learn how to weigh two streams, from held-out scores."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from wordfuse.decisions.fusion import Fusion, Streams
from wordfuse.decisions.scores import ScoreTable, stack
from wordfuse.decisions.settings import FusionSettings
from wordfuse.experiment.output import Output


def run(
    out: Output, tables: Sequence[tuple[Path, Path]], text: Mapping[str, str], rule: str, settings: FusionSettings
) -> None:
    if not tables:  # a rule that needs no fitting
        Fusion(rule, {}).save(out.folder)
        return
    first, second = (stack([ScoreTable.load(folder) for folder in stream]) for stream in zip(*tables, strict=True))
    Fusion.fit(rule, Streams.of(first, second), text, settings).save(out.folder)
    print(f"fitted {rule} on {len(first.ids)} held-out rows")
