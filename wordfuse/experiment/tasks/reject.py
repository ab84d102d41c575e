"""Stage 9: each utterance's score by one method, and whether its word is accepted."""

from pathlib import Path

from wordfuse.decisions.rejection import Rejector
from wordfuse.decisions.scores import ScoreTable
from wordfuse.decisions.verdicts import Verdicts
from wordfuse.experiment.output import Output


def run(out: Output, rejector: Path, scores: Path) -> None:
    loaded, table = Rejector.load(rejector), ScoreTable.load(scores)
    own = loaded.scores(table)
    Verdicts(table.ids, tuple(table.hypotheses().values()), own, own > loaded.threshold).save(
        out.folder / Verdicts.FILE
    )
