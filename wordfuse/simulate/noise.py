"""Loading a noise: a sound file, one of NOISEX-92's MATLAB files, or a generated one."""

from pathlib import Path

import numpy as np

from wordfuse.arrays import Array
from wordfuse.corpus.matlab import largest_size, read_matlab
from wordfuse.corpus.utterance import Clip
from wordfuse.errors import InputError
from wordfuse.media.audio import MEASURING_ERROR, is_silent, read_audio, resample, too_long
from wordfuse.media.levels import levelled
from wordfuse.media.sound_files import lasts_beyond
from wordfuse.simulate.mixing import Noise, mean_square
from wordfuse.simulate.settings import MAX_NOISE_SECONDS, NOISEX, Stretch
from wordfuse.simulate.synthetic import synthetic_noise

NOISEX_RATE = 19980
SHORTEST_SECONDS = 0.1
ADVICE = "keep a stretch that is typical of the noise, since a few minutes are enough"


def check_length(path: Path) -> None:
    """Refuses a noise that is too long, without decoding it."""
    if path.suffix.lower() == ".mat":
        is_too_long = largest_size(path) > MAX_NOISE_SECONDS * NOISEX_RATE
    else:
        is_too_long = lasts_beyond(Clip(str(path)), MAX_NOISE_SECONDS + MEASURING_ERROR)
    if is_too_long:
        raise too_long(path, MAX_NOISE_SECONDS, ADVICE)


def read_recording(path: Path) -> tuple[Array, int]:
    if path.suffix.lower() != ".mat":
        return read_audio(Clip(str(path)), MAX_NOISE_SECONDS, ADVICE)
    if path.stem.lower() not in NOISEX:
        raise InputError(f"{path} is not one of NOISEX-92's files, so its rate is unknown. Save it as WAV.")
    check_length(path)
    samples = levelled(max(read_matlab(path).values(), key=np.size).ravel())
    return samples / max(np.abs(samples).max(), 1), NOISEX_RATE


def load_noise(name: str, path: Path | None, rate: int, stretch: Stretch) -> Noise:
    """A stretch of the recording at `path`, or of the generated noise `name`, at `rate`."""
    samples, recorded_rate = read_recording(path) if path else (synthetic_noise(name, rate), rate)
    if len(samples) < SHORTEST_SECONDS * recorded_rate:
        raise InputError(f"the noise {path} lasts under {SHORTEST_SECONDS} s. Use a longer recording.")
    part = _part(len(samples), stretch)
    if is_silent(samples[part]):
        where = "" if is_silent(samples) else f" in its {stretch}"
        raise InputError(f"the noise {path} is silent{where}. Replace the file, or leave {name} out of the noises.")
    origin = f"{path.name}, {len(samples) / recorded_rate:.1f} s at {recorded_rate:,} Hz" if path else "generated"
    # Cut first, so that nothing of one half reaches the other.
    resampled = resample(samples[part] - samples[part].mean(), recorded_rate, rate)
    return Noise(name, resampled, round(part.start * rate / recorded_rate), mean_square(resampled), origin)


def _part(length: int, stretch: Stretch) -> slice:
    half = length // 2
    return {"whole": slice(0, length), "first half": slice(0, half), "second half": slice(half, length)}[stretch]
