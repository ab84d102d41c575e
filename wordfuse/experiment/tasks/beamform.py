"""Stage 2: a data dir of what all microphones hear together, with less of the noise."""

from collections.abc import Sequence
from pathlib import Path

from wordfuse.corpus.audio import read_audio, stored_as
from wordfuse.corpus.datadir import read_data_dir, write_data_dir
from wordfuse.experiment.output import Output
from wordfuse.features.beam import beamform
from wordfuse.simulate.settings import MAX_NOISE_SECONDS


def run(out: Output, microphones: Sequence[Path]) -> None:
    formed = []
    for heard in zip(*map(read_data_dir, microphones), strict=True):
        sounds, rates = zip(*(read_audio(u.audio, MAX_NOISE_SECONDS) for u in heard if u.audio), strict=True)
        formed.append(stored_as(heard[0], beamform(sounds, rates[0]), rates[0], out.folder))
    write_data_dir(out.folder, formed, out.published)
