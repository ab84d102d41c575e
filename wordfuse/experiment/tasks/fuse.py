"""Stage 8: a fused score table, with each stream's weight for each utterance."""

from collections.abc import Sequence
from pathlib import Path

from wordfuse.decisions.fusion import Fusion
from wordfuse.decisions.scores import ScoreTable
from wordfuse.decisions.streams import Streams
from wordfuse.experiment.output import Output


def run(out: Output, model: Path, streams: Sequence[Path], rule: str | Path) -> None:
    Fusion.load(model, rule)(Streams.of(*map(ScoreTable.load, streams))).save(out.folder)
