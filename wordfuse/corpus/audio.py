"""Reading and writing audio, as mono float32 samples between -1 and 1."""

import io
import re
import subprocess
import wave
from dataclasses import replace
from pathlib import Path

import numpy as np
import soundfile
import soxr

from wordfuse.arrays import Array
from wordfuse.corpus.settings import MAX_UTTERANCE_SECONDS
from wordfuse.corpus.utterance import Clip, Utterance
from wordfuse.errors import InputError, counted

FULL_SCALE = 32768
LOUDEST = (FULL_SCALE - 1) / FULL_SCALE
QUIET_PEAK, LOUD_PEAK = 0.01, 1.02  # the second leaves a full-scale recording alone when its offset is taken out
DITHER = 2 / FULL_SCALE
UNUSED_CHANNEL = 1e-3  # of the strongest channel's power
END_TOLERANCE = 0.05  # seconds by which a segment may overshoot its recording
# Sound inside these is read through FFmpeg; everything else through libsndfile.
CONTAINERS = {".mp4", ".m4a", ".m4v", ".mov", ".mpg", ".mpeg", ".mkv", ".webm", ".avi", ".aac", ".3gp", ".wma"}
_UNKNOWN_LENGTH = 0x7F000000  # programs that stream a WAV put a size above this in its header


def read_speech(clip: Clip, rate: int) -> Array:
    """An utterance at `rate`, without its DC offset. One that 16 bits would not hold is scaled."""
    recorded, own_rate = read_audio(clip, MAX_UTTERANCE_SECONDS)
    samples = resample(recorded - recorded.mean() if own_rate != rate else recorded, own_rate, rate)
    if is_silent(recorded) or is_silent(samples):
        return np.zeros(len(samples), np.float32)
    peak = np.abs(samples - samples.mean()).max()
    if not QUIET_PEAK <= peak <= LOUD_PEAK:
        samples = samples * np.float32(0.5 / peak)
    # A whole number of 16-bit steps, so that a recording without an offset stays exactly as it is.
    return samples - np.round(samples.mean() * FULL_SCALE) / FULL_SCALE


def is_silent(samples: Array) -> bool:
    """Constant, or nothing but dither: a few levels, within two 16-bit steps."""
    return not len(samples) or bool(np.ptp(samples) <= DITHER and len(np.unique(samples)) <= 5)


def read_audio(clip: Clip, longest: float) -> tuple[Array, int]:
    """The clip's own channel, or else the mean of those that are not silent; and its rate."""
    channels, rate = read_channels(clip, longest)
    count = channels.shape[1]
    if clip.channel and count != clip.channel[1]:
        raise InputError(f"{clip.path} has {counted(count, 'channel')}, and the others have {clip.channel[1]}")
    if clip.channel or count == 1:
        return np.ascontiguousarray(channels[:, clip.channel[0] if clip.channel else 0]), rate
    power = channels.var(axis=0)
    mean = channels[:, power >= power.max() * UNUSED_CHANNEL].mean(axis=1)
    # Channels that are wired in opposite phase cancel.
    return mean if mean.var() >= power.max() / (4 * count) else channels[:, power.argmax()].copy(), rate


def read_channels(clip: Clip, longest: float) -> tuple[Array, int]:
    """(samples, channels), and the rate. A clip of more than `longest` seconds is refused."""
    if not clip.piped and not Path(clip.path).is_file():
        raise InputError(f"{clip.path} does not exist")
    end = min(clip.start + longest + 1, np.inf if clip.end is None else clip.end)
    contained = not clip.piped and Path(clip.path).suffix.lower() in CONTAINERS
    channels, rate = _read_container(clip, end) if contained else _read_sound_file(clip, end)
    seconds = len(channels) / rate
    if seconds > longest:
        raise InputError(f"{clip.path} lasts over {longest:g} s, which is the limit; cut it into shorter parts")
    if clip.end is not None and clip.start + seconds < clip.end - END_TOLERANCE:
        raise InputError(f"{clip.path} ends before its segment does ({clip.start:g} to {clip.end:g} s)")
    if not len(channels):
        raise InputError(f"{clip.path} has no samples")
    if not np.isfinite(channels).all():
        raise InputError(f"{clip.path} holds NaN or infinite samples")
    return channels, rate


def resample(samples: Array, source: int, target: int) -> Array:
    return samples if source == target else soxr.resample(samples, source, target)


def wav_path(folder: Path, id_: str) -> Path:
    """Where a data dir keeps an utterance's audio. The id cannot lead out of the folder."""
    (folder / "wav").mkdir(parents=True, exist_ok=True)
    return folder / "wav" / (re.sub(r"[%/\\:|]|^\.", lambda match: f"%{ord(match[0]):02X}", id_) + ".wav")


def write_wav(path: Path, samples: Array, rate: int) -> None:
    """16-bit PCM, the one kind that every Kaldi reads. (libsndfile would sync each file to the disk.)"""
    with open(path, "wb") as file, wave.open(file, "wb") as wav:
        wav.setparams((1, 2, rate, len(samples), "NONE", ""))
        wav.writeframes(np.clip(np.rint(samples * FULL_SCALE), -FULL_SCALE, FULL_SCALE - 1).astype(np.int16).tobytes())


def stored_as(utterance: Utterance, samples: Array, rate: int, folder: Path) -> Utterance:
    """The utterance with only this audio, which is written into the data dir `folder`."""
    write_wav(path := wav_path(folder, utterance.id), samples, rate)
    heard = Clip(str(path))
    return replace(utterance, audio=heard, video=None, features=None, fold=0, duration=len(samples) / rate)


def _read_sound_file(clip: Clip, end: float) -> tuple[Array, int]:
    try:
        with soundfile.SoundFile(_run_pipe(clip.path) if clip.piped else clip.path) as file:
            # libsndfile reads a cut WAV to where it stops, and only mentions that in its log.
            cut = re.search(r"^data : (\d+) \(should be", file.extra_info, re.MULTILINE)
            if cut and int(cut[1]) < _UNKNOWN_LENGTH:
                raise InputError(f"{clip.path} is cut short: its header promises more samples than it has")
            first = min(round(clip.start * file.samplerate), file.frames)
            if first:
                file.seek(first)
            count = max(round(end * file.samplerate) - first, 0)
            return file.read(count, dtype="float32", always_2d=True), file.samplerate
    except soundfile.LibsndfileError as error:
        raise InputError(f"{clip.path} cannot be read as audio ({error.error_string.rstrip('.')})") from error


def _run_pipe(command: str) -> io.BytesIO:
    shell = ["bash", "-o", "pipefail", "-c", command]
    result = subprocess.run(shell, capture_output=True, stdin=subprocess.DEVNULL, check=False)
    if result.returncode:
        cause = " ".join(result.stderr.decode(errors="replace").split())
        raise InputError(f"`{command}` failed with exit code {result.returncode}: {cause}")
    return io.BytesIO(result.stdout)


def _read_container(clip: Clip, end: float) -> tuple[Array, int]:
    import av  # slow to import, and most corpora never come here

    try:
        with av.open(f"file:{clip.path}") as container:
            if not container.streams.audio:
                raise InputError(f"{clip.path} has no sound")
            stream = container.streams.audio[0]
            to_float = av.AudioResampler(format="fltp")
            rate, blocks, count = stream.rate, [], 0
            for decoded in container.decode(stream):
                for frame in to_float.resample(decoded):
                    rate = frame.sample_rate
                    first, last = (max(round(time * rate) - count, 0) for time in (clip.start, end))
                    blocks.append(frame.to_ndarray().T[first:last].copy())
                    count += frame.samples
                if count >= end * rate:
                    break
    except av.FFmpegError as error:
        raise InputError(f"{clip.path} cannot be read as audio ({error.strerror})") from error
    return np.concatenate(blocks or [np.empty((0, 1), np.float32)]), rate
