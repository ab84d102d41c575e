"""Reading and writing audio, as mono float32 samples between -1 and 1."""

import io
import re
import subprocess
import wave
from collections.abc import Iterator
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
BLOCK = 1 << 18  # samples
END_TOLERANCE = 0.05  # seconds by which a segment may overshoot its recording
# Sound inside these is read through FFmpeg; everything else through libsndfile.
CONTAINERS = {".mp4", ".m4a", ".m4v", ".mov", ".mpg", ".mpeg", ".mkv", ".webm", ".avi", ".aac", ".3gp", ".wma"}
_UNKNOWN_LENGTH = 0x7F000000  # programs that stream a WAV put a size above this in its header


def read_speech(clip: Clip, rate: int) -> Array:
    """An utterance at `rate`, without its DC offset. One that 16 bits would not hold is scaled."""
    return as_speech(*read_audio(clip, MAX_UTTERANCE_SECONDS), rate)


def as_speech(recorded: Array, own_rate: int, rate: int) -> Array:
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
    """The clip's own channel, or else all mixed down; and its rate."""
    channels, rate = read_channels(clip, longest)
    count = channels.shape[1]
    if clip.channel and count != clip.channel[1]:
        raise InputError(f"{clip.path} has {counted(count, 'channel')}, and the others have {clip.channel[1]}")
    return mixed_down(channels[:, clip.channel[0], None] if clip.channel else channels), rate


def mixed_down(channels: Array) -> Array:
    """The mean of the channels that are not silent."""
    if (count := channels.shape[1]) == 1:
        return np.ascontiguousarray(channels[:, 0])
    power = channels.var(axis=0)
    mean = channels[:, power >= power.max() * UNUSED_CHANNEL].mean(axis=1)
    # Channels that are wired in opposite phase cancel.
    return mean if mean.var() >= power.max() / (4 * count) else channels[:, power.argmax()].copy()


def read_channels(clip: Clip, longest: float) -> tuple[Array, int]:
    """(samples, channels), and the rate. A clip of more than `longest` seconds is refused."""
    end = min(clip.start + longest + 1, np.inf if clip.end is None else clip.end)
    blocks = list(blocks_of(clip, end)) or [(np.empty((0, 1), np.float32), 1)]
    channels, rate = np.concatenate([block for block, _ in blocks]), blocks[0][1]
    seconds = len(channels) / rate
    if seconds > longest:
        raise InputError(
            f"{clip.path} lasts over {longest:g} s, which is the limit; cut it into words, as utils/split_takes.py does"
        )
    if clip.end is not None and clip.start + seconds < clip.end - END_TOLERANCE:
        raise InputError(f"{clip.path} ends before its segment does ({clip.start:g} to {clip.end:g} s)")
    if not len(channels):
        raise InputError(f"{clip.path} has no samples")
    return channels, rate


def blocks_of(clip: Clip, end: float) -> Iterator[tuple[Array, int]]:
    """(samples, channels) with their rate, from the clip's start up to `end` seconds."""
    if not clip.piped and not Path(clip.path).is_file():
        raise InputError(f"{clip.path} {'is a folder' if Path(clip.path).is_dir() else 'does not exist'}")
    contained = not clip.piped and Path(clip.path).suffix.lower() in CONTAINERS
    for block, rate in (_read_container if contained else _read_sound_file)(clip, end):
        if not np.isfinite(block).all():
            raise InputError(f"{clip.path} holds NaN or infinite samples")
        yield block, rate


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


def _read_sound_file(clip: Clip, end: float) -> Iterator[tuple[Array, int]]:
    try:
        with soundfile.SoundFile(_run_pipe(clip.path) if clip.piped else clip.path) as file:
            # libsndfile reads a cut WAV to where it stops, and only mentions that in its log.
            cut = re.search(r"^data : (\d+) \(should be", file.extra_info, re.MULTILINE)
            if cut and int(cut[1]) < _UNKNOWN_LENGTH:
                raise InputError(f"{clip.path} is cut short: its header promises more samples than it has")
            first = min(round(clip.start * file.samplerate), file.frames)
            if first:
                file.seek(first)
            left = np.rint(end * file.samplerate) - first
            while left > 0 and len(block := file.read(int(min(left, BLOCK)), dtype="float32", always_2d=True)):
                left -= len(block)
                yield block, file.samplerate
    except soundfile.LibsndfileError as error:
        raise InputError(f"{clip.path} cannot be read as audio ({error.error_string.rstrip('.')})") from error


def _run_pipe(command: str) -> io.BytesIO:
    shell = ["bash", "-o", "pipefail", "-c", command]
    result = subprocess.run(shell, capture_output=True, stdin=subprocess.DEVNULL, check=False)
    if result.returncode:
        cause = " ".join(result.stderr.decode(errors="replace").split())
        raise InputError(f"`{command}` failed with exit code {result.returncode}: {cause}")
    return io.BytesIO(result.stdout)


def _read_container(clip: Clip, end: float) -> Iterator[tuple[Array, int]]:
    import av  # slow to import, and most corpora never come here

    try:
        with av.open(f"file:{clip.path}") as container:
            if not container.streams.audio:
                raise InputError(f"{clip.path} has no sound")
            stream = container.streams.audio[0]
            to_float = av.AudioResampler(format="fltp")
            rate, count = stream.rate, 0
            for decoded in container.decode(stream):
                for frame in to_float.resample(decoded):
                    rate = frame.sample_rate
                    first, last = (round(min(max(time * rate - count, 0), frame.samples)) for time in (clip.start, end))
                    if last > first:
                        yield frame.to_ndarray().T[first:last].copy(), rate
                    count += frame.samples
                if count >= end * rate:
                    break
    except av.FFmpegError as error:
        raise InputError(f"{clip.path} cannot be read as audio ({error.strerror})") from error
