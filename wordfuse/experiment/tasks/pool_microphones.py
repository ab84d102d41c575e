"""Stage 3: one data dir with every microphone's features, so that one model is trained on them all."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from wordfuse.corpus.datadir import read_data_dir, write_data_dir
from wordfuse.experiment.output import Output
from wordfuse.features.description import read_description


def run(out: Output, microphones: Sequence[Path]) -> None:
    pooled = (replace(u, id=f"{u.id}-{folder.name}") for folder in microphones for u in read_data_dir(folder))
    write_data_dir(out.folder, pooled, out.published)
    read_description(microphones[0]).save(out.folder)
