"""Stage 2: a data dir for each microphone of a room, with one noise in it at one SNR."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from wordfuse.corpus.audio import read_audio, stored_as
from wordfuse.corpus.datadir import read_data_dir, write_data_dir
from wordfuse.corpus.rates import read_rates, write_rates
from wordfuse.experiment.output import Output
from wordfuse.simulate.mixing import MIXING_COLUMNS
from wordfuse.simulate.noise import load_noise
from wordfuse.simulate.room import Room
from wordfuse.simulate.settings import MAX_NOISE_SECONDS, SpeechPower, Stretch
from wordfuse.textfiles import write_tsv


def run(
    out: Output,
    microphones: Sequence[Path],
    room: Path,
    sensor_db: float,
    name: str,
    path: Path | None,
    stretch: Stretch,
    snr: float,
    measure: SpeechPower,
    seed: int,
    rate: int,
) -> None:
    """`microphones` are the data dirs of the speech alone."""
    loaded, noise = Room.load(room), load_noise(name, path, rate, stretch)
    out.note(f"noise {name}: {noise.origin}")
    folders, mixed, rows = [out.folder / f"mic{k + 1}" for k in range(len(microphones))], [], []
    rates = read_rates(microphones[0])
    for heard in zip(*map(read_data_dir, microphones), strict=True):
        id_ = heard[0].id
        speech = np.column_stack([read_audio(u.audio, MAX_NOISE_SECONDS)[0] for u in heard if u.audio])
        mixture = loaded.mix(id_, speech, noise, snr, measure, seed, sensor_db, rates.get(id_))
        mixed.append(
            [stored_as(heard[0], samples, rate, at) for samples, at in zip(mixture.samples.T, folders, strict=True)]
        )
        rows.append((id_, name, *mixture.described(rate), f"{snr:g}", loaded.position(id_), loaded.noise_place(id_)))
    for folder, utterances in zip(folders, zip(*mixed, strict=True), strict=True):
        write_data_dir(folder, utterances, out.published)
        write_rates(folder, rates, rate)
    write_tsv(out.folder / "mixing.tsv", [*MIXING_COLUMNS, "position", "noise_place"], rows)
