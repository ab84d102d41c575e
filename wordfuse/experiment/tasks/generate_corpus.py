"""Stage 1, when there is neither --corpus nor an address to download from."""

from pathlib import Path

from wordfuse.corpus.importer import Importer
from wordfuse.errors import InputError
from wordfuse.experiment.output import Output


def run(out: Output, importer: Path) -> None:
    loaded = Importer.load(importer)
    if not loaded.generate:
        raise InputError(f"this recipe needs --corpus DIR. {loaded.source}")
    loaded.generate(out.folder)
