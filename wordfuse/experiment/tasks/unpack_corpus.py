"""Stage 1: unpack a corpus that was given as one file."""

from pathlib import Path

from wordfuse.corpus.download import unpack
from wordfuse.experiment.output import Output


def run(out: Output, archive: Path) -> None:
    unpack(archive, out.folder, "--corpus takes the corpus's folder, or its zip or tar file.")
