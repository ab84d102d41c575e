"""Reading audio, as mono float32 samples between -1 and 1."""

from pathlib import Path

import numpy as np
import soxr

from wordfuse.arrays import Array
from wordfuse.errors import InputError, counted
from wordfuse.media.clip import MAX_UTTERANCE_SECONDS, Clip
from wordfuse.media.levels import levelled
from wordfuse.media.sound_files import blocks_of, lasts_beyond, plain_wav

FULL_SCALE = 32768
LOUDEST = (FULL_SCALE - 1) / FULL_SCALE
QUIET_PEAK, LOUD_PEAK = 0.01, 1.02  # the second leaves a full-scale recording alone when its offset is taken out
DITHER = 2 / FULL_SCALE
UNUSED_CHANNEL = 1e-3  # of the strongest channel's power
OVERSHOOT = 0.501  # seconds by which a segment may end after its recording: Kaldi's half second, and rounding
# Once this much is held, the recording is measured, so that one that is too long does not fill the memory first.
MEASURE_AFTER_BYTES, MEASURING_ERROR = 1 << 23, 0.2
SHORTEN = "cut it into shorter recordings"
CUT_INTO_WORDS = "cut it into words, as utils/split_takes.py does"


class NoSamplesError(InputError):
    """A header, and nothing after it."""


def read_speech(clip: Clip, rate: int) -> Array:
    """An utterance at `rate`, without its DC offset. One that 16 bits would not hold is scaled."""
    return as_speech(*read_audio(clip, MAX_UTTERANCE_SECONDS, CUT_INTO_WORDS), rate)


def as_speech(recorded: Array, recorded_rate: int, rate: int) -> Array:
    samples = resample(recorded - recorded.mean() if recorded_rate != rate else recorded, recorded_rate, rate)
    if is_silent(samples) or (recorded_rate != rate and is_silent(recorded)):
        return np.zeros(len(samples), np.float32)
    mean = float(samples.sum()) / len(samples)
    peak = max(float(samples.max()) - mean, mean - float(samples.min()))
    if not QUIET_PEAK <= peak <= LOUD_PEAK:
        samples, mean = samples * np.float32(0.5 / peak), mean * 0.5 / peak
    # A whole number of 16-bit steps, so that a recording without an offset stays exactly as it is.
    return samples - np.float32(steps / FULL_SCALE) if (steps := round(mean * FULL_SCALE)) else samples


def is_silent(samples: Array) -> bool:
    """Constant, or nothing but dither: a few levels, within two 16-bit steps."""
    if len(samples) and abs(samples.item(0) - samples.item(samples.size // 2)) > DITHER:  # as for nearly all
        return False
    return not len(samples) or bool(samples.max() - samples.min() <= DITHER and len(np.unique(samples)) <= 5)


def read_audio(clip: Clip, longest: float, advice: str = SHORTEN) -> tuple[Array, int]:
    """The clip's own channel, or else all mixed down; and its rate."""
    channels, rate = read_as_stored(clip, longest, advice)
    return mixed_down(levelled(chosen_channels(clip, channels))), rate


def chosen_channels(clip: Clip, channels: Array) -> Array:
    if not clip.channel:
        return channels
    if (count := channels.shape[1]) != clip.channel[1]:
        raise InputError(f"{clip.path} has {counted(count, 'channel')}, and the others have {clip.channel[1]}")
    return channels[:, clip.channel[0], None]


def mixed_down(channels: Array) -> Array:
    """The mean of the channels that are not silent."""
    if (count := channels.shape[1]) == 1:
        return np.ascontiguousarray(channels[:, 0])
    power = channels.var(axis=0)
    mean = channels[:, power >= power.max() * UNUSED_CHANNEL].mean(axis=1)
    # Channels that are wired in opposite phase cancel.
    return mean if mean.var() >= power.max() / (4 * count) else channels[:, power.argmax()].copy()


def read_channels(clip: Clip, longest: float, advice: str = SHORTEN) -> tuple[Array, int]:
    """(samples, channels), and the rate. A clip of more than `longest` seconds is refused, with the `advice`."""
    channels, rate = read_as_stored(clip, longest, advice)
    return levelled(channels), rate


def too_long(name: str | Path, longest: float, advice: str) -> InputError:
    return InputError(f"{name} lasts over {longest:g} s, which is the limit; {advice}")


def read_as_stored(clip: Clip, longest: float, advice: str) -> tuple[Array, int]:
    """Like `read_channels`, but at the file's own level, which may need float64."""
    end = min(clip.start + longest + 1, np.inf if clip.end is None else clip.end)
    blocks, held, may_be_too_long = [], 0, end > clip.start + longest
    for block, rate in plain_wav(clip, longest) or blocks_of(clip, end):  # noqa: B007
        blocks.append(block)
        held += block.nbytes
        if may_be_too_long and held > MEASURE_AFTER_BYTES:
            if lasts_beyond(clip, clip.start + longest + MEASURING_ERROR):
                raise too_long(clip.path, longest, advice)
            may_be_too_long = False
    channels = np.concatenate(blocks) if blocks[1:] else blocks[0] if blocks else np.empty((0, 1), np.float32)
    seconds = len(channels) / rate if blocks else 0
    if seconds > longest:
        raise too_long(clip.path, longest, advice)
    if clip.end is not None and clip.start + seconds < clip.end - OVERSHOOT:
        raise InputError(f"{clip.path} ends before its segment does ({clip.start:g} to {clip.end:g} s)")
    if not len(channels):
        raise NoSamplesError(f"{clip.path} has no samples")
    return channels, rate


def resample(samples: Array, source: int, target: int) -> Array:
    return samples if source == target else soxr.resample(samples, source, target)
