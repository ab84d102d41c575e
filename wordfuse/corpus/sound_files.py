"""Decoding sound files and the sound of videos, block by block."""

import io
import os
import re
import struct
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import IO

import numpy as np
import soundfile

from wordfuse.arrays import Array
from wordfuse.corpus.utterance import Clip
from wordfuse.errors import InputError

BLOCK = 1 << 18  # samples
# Sound inside these is read through FFmpeg; everything else through libsndfile.
CONTAINERS = {".mp4", ".m4a", ".m4v", ".mov", ".mpg", ".mpeg", ".mkv", ".webm", ".avi", ".aac", ".3gp", ".wma", ".amr"}
_UNKNOWN_LENGTH = 0x7F000000  # programs that stream a WAV put a size above this in its header, or 0
_HEAD_BYTES, _SHORT_FILE = 4096, 1 << 18
# libsndfile reads a cut file to where it stops, and only mentions that in its log.
_CUT_CHUNK = re.compile(r"^ *(?:data|SSND|Data Size|riff|Riff size) *: (\d+) \(should be (\d+)", re.MULTILINE)
_CUT_OGG = re.compile("Junk after the last page")


def plain_header(samples: int, rate: int) -> bytes:
    """Of a mono 16-bit WAV file with nothing else in it, as the stages write them."""
    form = struct.pack("<IHHIIHH", 16, 1, 1, rate, 2 * rate, 2, 16)
    return struct.pack("<4sI8s20s4sI", b"RIFF", 36 + 2 * samples, b"WAVEfmt ", form, b"data", 2 * samples)


def plain_wav(clip: Clip, longest: float) -> list[tuple[Array, int]]:
    """All of a short such file as one block; nothing for any other. libsndfile would cost more than its MFCCs."""
    if clip.piped or clip.start or clip.end is not None:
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
    """(samples, channels) with their rate, from the clip's start up to `end` seconds."""
    if not clip.piped and not Path(clip.path).is_file():
        raise InputError(f"{clip.path} {'is a folder' if Path(clip.path).is_dir() else 'does not exist'}")
    contained = not clip.piped and Path(clip.path).suffix.lower() in CONTAINERS
    for block, rate in (_read_container if contained else _read_sound_file)(clip, end):
        if not np.isfinite(block).all():
            raise InputError(f"{clip.path} holds NaN or infinite samples")
        yield block, rate


def _read_sound_file(clip: Clip, end: float) -> Iterator[tuple[Array, int]]:
    if not clip.piped and Path(clip.path).suffix.lower() == ".raw":
        raise InputError(f"{clip.path} has no header to give its rate. Save it as WAV, or pipe it to --ctm --rate HZ -")
    source: IO[bytes] = _run_pipe(clip.path) if clip.piped else open(clip.path, "rb")  # noqa: SIM115
    with source:
        head = source.read(_HEAD_BYTES)
        source.seek(0)
        readable = source if clip.piped else os.fsencode(clip.path)
        if head.startswith(b"RIFF") and (at := head.find(b"data\0\0\0\0")) > 0 and len(head) > at + 8:
            readable = io.BytesIO(head[: at + 4] + b"\xff" * 4 + source.read()[at + 8 :])
        try:
            with soundfile.SoundFile(readable) as file:
                yield from _blocks(clip, end, file, head)
        except soundfile.LibsndfileError as error:
            raise InputError(f"{clip.path} cannot be read as audio ({error.error_string.rstrip('.')})") from error


def _blocks(clip: Clip, end: float, file: soundfile.SoundFile, head: bytes) -> Iterator[tuple[Array, int]]:
    cut = InputError(f"{clip.path} is cut short: it promises more samples than it has")
    sizes = [(int(promised), int(found)) for promised, found in _CUT_CHUNK.findall(file.extra_info)]
    if any(found < promised < _UNKNOWN_LENGTH for promised, found in sizes) or _CUT_OGG.search(file.extra_info):
        raise cut
    if file.format == "NIST" and (count := re.search(rb"sample_count -i (\d+)", head)) and int(count[1]) > file.frames:
        raise cut
    reached, last = min(round(clip.start * file.samplerate), file.frames), np.rint(end * file.samplerate)
    if reached:
        file.seek(reached)
    while reached < last and len(block := file.read(int(min(last - reached, BLOCK)), "float32", always_2d=True)):
        reached += len(block)
        yield block, file.samplerate
    # An MP3's length is only a guess unless it has one of these tags.
    if file.format == "MP3" and re.search(b"Xing|Info", head) and reached < 0.97 * min(last, file.frames):
        raise cut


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
