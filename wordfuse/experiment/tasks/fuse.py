"""Stage 8: a fused score table, with each utterance's weight."""

from pathlib import Path

from wordfuse.decisions.fusion import Fusion, Streams
from wordfuse.decisions.scores import ScoreTable
from wordfuse.experiment.output import Output


def run(out: Output, model: Path, audio: Path, lips: Path) -> None:
    Fusion.load(model)(Streams.of(ScoreTable.load(audio), ScoreTable.load(lips))).save(out.folder)
