"""Stage 2: a data dir with one noise added at one SNR."""

from pathlib import Path

from wordfuse.corpus.audio import stored_as
from wordfuse.corpus.datadir import read_data_dir, write_data_dir
from wordfuse.corpus.rates import read_rates, read_speech_and_rate, write_rates
from wordfuse.errors import InputError
from wordfuse.experiment.output import Output
from wordfuse.simulate.mixing import MIXING_COLUMNS, mix
from wordfuse.simulate.noise import load_noise
from wordfuse.simulate.settings import SpeechPower, Stretch
from wordfuse.textfiles import write_tsv


def run(
    out: Output,
    data: Path,
    name: str,
    path: Path | None,
    stretch: Stretch,
    snr: float,
    measure: SpeechPower,
    seed: int,
    rate: int,
) -> None:
    noise = load_noise(name, path, rate, stretch)
    out.note(f"noise {name}: {noise.origin}")
    mixed, rows, rates = [], [], read_rates(data)
    for utterance in read_data_dir(data):
        if not utterance.audio:
            raise InputError(f"{data} has no wav.scp, and noise can only be added to audio.")
        speech, file_rate = read_speech_and_rate(utterance.audio, rate)
        rates[utterance.id] = min(file_rate, rates.get(utterance.id, rate))
        mixture = mix(utterance.id, speech, rate, noise, snr, measure, seed, rates[utterance.id])
        mixed.append(stored_as(utterance, mixture.samples, rate, out.folder))
        rows.append((utterance.id, name, *mixture.described(rate), f"{snr:g}"))
    write_data_dir(out.folder, mixed, out.published)
    write_rates(out.folder, rates, rate)
    write_tsv(out.folder / "mixing.tsv", MIXING_COLUMNS, rows)
