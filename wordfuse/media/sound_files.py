"""Reading any file's sound, block by block.

FFmpeg decodes it, except for lossless files that state their length and for short Ogg and MP3 clips. Those come
from libsndfile, which gives the same sound in less time, and seeks to any lossless sample at once.
"""

import io
import os
import re
import struct
from collections.abc import Iterator
from contextlib import suppress
from itertools import groupby

import numpy as np
import soundfile
import soxr

from wordfuse.arrays import Array
from wordfuse.errors import InputError
from wordfuse.media.clip import Clip
from wordfuse.media.containers import UNKNOWN_LENGTH, cut_short
from wordfuse.media.decoding import BLOCK, MP3_TAG, Blocks, decoded, measured_seconds
from wordfuse.media.parts import Part, Window, parts_of

_OGG_OR_MP3 = b"OggS", b"ID3", b"\xff"  # how they begin; libsndfile would open these too, and misread some
_SHORT_FILE, _SHORT_CLIP = 1 << 18, 1 << 15  # bytes
# Both libraries read a cut file to where it stops, and libsndfile mentions that in its log.
_CUT_CHUNK = re.compile(r"^ *(?:data|SSND|Data Size|riff|Riff size) *: (\d+) \(should be", re.MULTILINE)


def plain_header(samples: int, rate: int) -> bytes:
    """Of a mono 16-bit WAV file with nothing else in it, as the stages write them."""
    form = struct.pack("<IHHIIHH", 16, 1, 1, rate, 2 * rate, 2, 16)
    return struct.pack("<4sI8s20s4sI", b"RIFF", 36 + 2 * samples, b"WAVEfmt ", form, b"data", 2 * samples)


def plain_wav(clip: Clip, longest: float) -> list[tuple[Array, int]]:
    """All of a short such file as one block; nothing for any other. libsndfile would cost more than its MFCCs."""
    if clip.piped or clip.start or clip.end is not None or not clip.path.endswith(".wav"):
        return []
    try:
        descriptor = os.open(clip.path, os.O_RDONLY | os.O_NONBLOCK)
        try:
            data = os.pread(descriptor, _SHORT_FILE, 0)
        finally:
            os.close(descriptor)
    except (OSError, ValueError):  # `blocks_of` says why
        return []
    rate, samples = int.from_bytes(data[24:28], "little"), (len(data) - 44) // 2
    if not (0 < samples <= longest * rate and rate < 1e6 and data[:44] == plain_header(samples, rate)):
        return []
    block = np.frombuffer(data, "<i2", samples, 44).astype(np.float32)
    block *= np.float32(2**-15)
    return [(block[:, None], rate)]


def blocks_of(clip: Clip, end: float) -> Iterator[tuple[Array, int]]:
    """(samples, channels) floats at any level, with their rate, from the clip's start up to `end` seconds.

    Where the rate or the number of channels changes within a file, what follows is converted.
    """
    first = None
    for (rate, channels), run in groupby(_joined(clip, end), lambda pair: (pair[1], pair[0].shape[1])):
        first_rate, first_channels = first = first or (rate, channels)
        resampler = soxr.ResampleStream(rate, first_rate, first_channels) if rate != first_rate else None
        for block, _ in run:
            if channels != first_channels:
                block = np.repeat(block.mean(axis=1, keepdims=True), first_channels, axis=1)
            if resampler:
                block = resampler.resample_chunk(np.ascontiguousarray(block, np.float32))
            if not np.isfinite(block).all():
                raise InputError(f"{clip.path} holds NaN or infinite samples")
            yield block, first_rate
        if resampler:
            yield resampler.resample_chunk(block[:0], last=True), first_rate


def lasts_beyond(clip: Clip, time: float) -> bool:
    """Whether the recording does, as far as that shows without decoding it."""
    for part in parts_of(clip):
        if (file := _lossless(part)) is None:
            time -= measured_seconds(part, time)
        else:
            with file:
                time -= file.frames / file.samplerate
        if time < 0:
            return True
    return False


def _joined(clip: Clip, end: float) -> Iterator[tuple[Array, int]]:
    elapsed = 0.0
    for part in parts_of(clip):
        span = max(clip.start - elapsed, 0), end - elapsed
        file = _lossless(part)
        if file is None and not clip.piped and clip.path.lower().endswith(".raw"):
            raise InputError(
                f"{clip.path} has no header to give its rate. Save it as WAV, or pipe it to --ctm --rate HZ -"
            )
        elapsed += yield from (_lossy(part, *span) if file is None else _read(part, file, *span))
        if elapsed >= end:
            break


class _SoundFile(soundfile.SoundFile):  # type: ignore[misc]
    def seekable(self) -> bool:
        """Keeps soundfile from seeking after each read to where it already is, which costs a FLAC file dearly."""
        return False


def _lossy(part: Part, start: float, end: float) -> Blocks:
    """A corpus has thousands of short clips, and FFmpeg takes twice as long over one in Ogg or MP3."""
    if part.size <= _SHORT_CLIP and _states_its_length(data := part.read(0, part.size)):
        with suppress(soundfile.LibsndfileError), _SoundFile(io.BytesIO(data)) as file:
            samples, rate = file.read(min(file.frames, BLOCK), "float32", always_2d=True), file.samplerate
            # Only FFmpeg tells where a gap lies, and the two put more than two channels in different orders.
            if 0 < len(samples) == file.frames and file.channels <= 2:
                yield samples[round(start * rate) : round(min(end * rate, len(samples)))], rate
                return float(len(samples) / rate)
    return (yield from decoded(part, start, end))


def _states_its_length(data: bytes) -> bool:
    """An MP3 does so in its tag, unless it was piped, cut or joined to another."""
    tag = MP3_TAG.search(data) if data.startswith((b"ID3", b"\xff")) else None
    return 0 <= tag.start() + int.from_bytes(tag[1]) - len(data) < 64 if tag else data.startswith(b"OggS")


def _lossless(part: Part) -> soundfile.SoundFile | None:
    """The open file, if it is one for libsndfile."""
    if part.read(0, 4).startswith(_OGG_OR_MP3):
        return None
    is_whole_file = part.size == part.file.seek(0, os.SEEK_END)
    part.file.seek(0)
    try:
        file = _SoundFile(os.dup(part.file.fileno()) if is_whole_file else Window(part))
    except soundfile.LibsndfileError:
        return None
    if 0 < file.frames < 2**62 and not file.subtype.startswith(("MPEG", "ALAC", "GSM")):
        return file
    file.close()
    return None


def _read(part: Part, file: soundfile.SoundFile, start: float, end: float) -> Blocks:
    with file:
        # Some recorders count the header into the data's size, so a size up to the file's own is no sign of a cut.
        is_cut = any(part.size < int(size) < UNKNOWN_LENGTH for size in _CUT_CHUNK.findall(file.extra_info))
        count = re.search(rb"sample_count -i (\d+)", part.read(0, 1024)) if file.format == "NIST" else None
        if is_cut or (count and int(count[1]) > file.frames):
            raise cut_short(part.name)
        rate, kind = file.samplerate, "float64" if file.subtype == "DOUBLE" else "float32"
        reached, last = min(round(start * rate), file.frames), int(min(np.rint(end * rate), file.frames))
        try:
            if 0 < reached < last:
                file.seek(reached)
            while reached < last:
                if not len(block := file.read(min(last - reached, BLOCK), kind, always_2d=True)):
                    raise cut_short(part.name)
                reached += len(block)
                yield block, rate
        except soundfile.LibsndfileError as error:
            raise InputError(f"{part.name} cannot be read as audio ({error.error_string.rstrip('.')})") from error
        return float(file.frames / rate)
