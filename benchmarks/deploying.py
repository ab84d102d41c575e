#!/usr/bin/env python3
# ruff: noqa: E402
"""An export on speakers that it was not trained on: file formats, a long recording, noise alone, and speed."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from wordfuse.commandline import Parser, run_command, use_one_thread

use_one_thread()  # before NumPy loads

import av
import numpy as np
import soundfile

from wordfuse import Recognizer, spot
from wordfuse.arrays import Array
from wordfuse.corpus.datadir import read_data_dir
from wordfuse.media.audio import read_speech, resample
from wordfuse.media.pauses import sounds
from wordfuse.recipe.conditions import stretch
from wordfuse.recipe.noises import find_noise
from wordfuse.simulate.mixing import active_power
from wordfuse.simulate.noise import load_noise
from wordfuse.simulate.settings import NoiseSettings

RATE, SNR, LONG_SECONDS, BLOCK = 16000, 15, 600, 400
Clips = Sequence[tuple[str, Array]]


def sound_file(
    rate: int, subtype: str | None = None, change: Callable[[Array], Array] = np.asarray
) -> Callable[[Path, Array], None]:
    return lambda path, samples: soundfile.write(
        path, np.clip(change(resample(samples, RATE, rate)), -1, 1), rate, subtype
    )


def m4a(path: Path, samples: Array) -> None:
    with av.open(str(path), "w") as container:
        stream = container.add_stream("aac", rate=44100, layout="mono")
        frame = av.AudioFrame.from_ndarray(resample(samples, RATE, 44100)[None], "fltp", "mono")
        frame.sample_rate = 44100
        container.mux([*stream.encode(frame), *stream.encode()])


def amid_silence(samples: Array) -> Array:
    """Three seconds on each side, as faint as the clip's quietest part."""
    floor = samples[: len(samples) // 320 * 320].reshape(-1, 320).std(axis=1).min()
    before, after = np.random.default_rng(0).normal(0, floor / 3, (2, 3 * RATE))
    return np.concatenate([before, samples, after])


FORMS = {
    "8 kHz.wav": sound_file(8000),
    "8 bits.wav": sound_file(RATE, "PCM_U8"),
    "44.1 kHz, 24 bits.flac": sound_file(44100, "PCM_24"),
    "96 kHz, float.wav": sound_file(96000, "FLOAT"),
    "a silent channel.wav": sound_file(48000, "PCM_32", lambda x: np.column_stack([0 * x, x])),
    "a DC offset.wav": sound_file(RATE, None, lambda x: 0.7 * x + 0.25),
    "a peak of -40 dB.wav": sound_file(RATE, None, lambda x: 0.01 * x / np.abs(x).max()),
    "amid silence.wav": sound_file(RATE, None, amid_silence),
    "amid zeros.wav": sound_file(RATE, None, lambda x: np.pad(x, 3 * RATE)),
    "44.1 kHz.mp3": sound_file(44100),
    "44.1 kHz.ogg": sound_file(44100),
    "44.1 kHz.m4a": m4a,
}


def formats(recognizer: Recognizer, clips: Clips, every: int, scratch: Path) -> None:
    started = time.process_time()
    words = [recognizer.recognize(samples, RATE).best for _, samples in clips]
    print(f"{1000 * (time.process_time() - started) / len(clips):.1f} ms a clip")
    right = np.mean([word == truth for word, (truth, _) in zip(words, clips, strict=True)])
    print(f"{right:.1%} of {len(clips)} right without rejection. The same word, on {len(clips[::every])} clips, from:")
    for name, write in FORMS.items():
        same = []
        for word, (_, samples) in list(zip(words, clips, strict=True))[::every]:
            write(scratch / name, samples)
            same.append(recognizer.recognize(scratch / name).best == word)
        print(f"  {name}: {np.mean(same):.1%}", flush=True)


def long_recording(recognizer: Recognizer, clips: Clips, noises: Sequence[Array]) -> None:
    """Pauses of 0.5 to 2 s; each noise for an equal part."""
    rng, parts, said, length = np.random.default_rng(0), [], [], 0
    for index in rng.permutation(len(clips)):
        word, samples = clips[index]
        pause = round(rng.uniform(0.5, 2) * RATE)
        if length + pause + len(samples) > LONG_SECONDS * RATE:
            break
        parts.append(np.pad(samples * 0.05 / active_power(samples, RATE) ** 0.5, (pause, 0)))
        said.append((word, (length + pause) / RATE, (length := length + len(parts[-1])) / RATE))
    speech = np.pad(np.concatenate(parts), (0, RATE))
    noise = np.concatenate([np.resize(samples / samples.std(), len(speech) // len(noises) + 1) for samples in noises])
    mixed, started = speech + 0.05 * 10 ** (-SNR / 20) * noise[: len(speech)], time.process_time()
    arrived, found, printed = 0, [], []

    def blocks() -> Iterator[Array]:
        nonlocal arrived
        for arrived in range(BLOCK, len(mixed), BLOCK):
            yield mixed[arrived - BLOCK : arrived]

    for result in spot(recognizer, blocks(), RATE):
        found.append(result)
        printed.append(arrived / RATE)
    speed = len(mixed) / RATE / (time.process_time() - started)
    delays = [
        at - (start + sounds(speech[round(start * RATE) : round(end * RATE)], RATE)[-1].end)
        for word, start, end in said
        for at in [
            at for f, at in zip(found, printed, strict=True) if f.word == word and start < (f.start + f.end) / 2 < end
        ][:1]
    ]
    hits = len(delays)
    print(
        f"{len(mixed) / RATE / 60:.1f} min at {SNR} dB: {hits / len(said):.1%} of {len(said)} commands "
        f"found and right, {len(found) - hits} other words, {speed:.0f} times real time"
    )
    print(
        f"  delay after the sound: median {np.median(delays):.2f} s, {np.mean(np.less(delays, 0.5)):.1%} within 0.5 s"
    )


def noise_alone(recognizer: Recognizer, noises: Sequence[Array], minutes: float) -> None:
    """The recordings are short, so each pass plays them from another place, up to 5% faster or slower."""

    def blocks() -> Iterator[Array]:
        rng = np.random.default_rng(0)
        for number in range(round(minutes * 60 / 15)):
            stretched = resample(noises[number % len(noises)], RATE, round(RATE * rng.uniform(0.95, 1.05)))
            yield np.resize(np.roll(stretched, rng.integers(len(stretched))), 15 * RATE)

    print(f"{minutes:g} min of noise alone: {len(list(spot(recognizer, blocks(), RATE)))} false words")


def main() -> None:
    parser = Parser(description=__doc__)
    parser.add_argument("export", metavar="MODEL_DIR", type=Path)
    parser.add_argument("data", metavar="DATA_DIR", type=Path, help="of other speakers")
    parser.add_argument("--noise-dir", type=Path, required=True, metavar="DIR", help="NOISEX-92")
    parser.add_argument("--every", type=int, default=1, metavar="N", help="convert only every N-th clip")
    parser.add_argument("--minutes", type=float, default=60, help="of noise alone")
    given = parser.parse_args()
    recognizer = Recognizer.load(given.export)
    clips = [(u.word, read_speech(u.audio, RATE)) for u in read_data_dir(given.data) if u.audio]
    usual = NoiseSettings()
    noises = [load_noise(n, find_noise(n, given.noise_dir), RATE, stretch(usual, n, True)).samples for n in usual.test]
    with tempfile.TemporaryDirectory() as scratch:
        soundfile.write(clip := Path(scratch, "clip.wav"), clips[0][1], RATE)
        recognizer.recognize(clip)  # compiles the search, if that is not cached yet
        started = time.monotonic()
        command = Path(sys.executable).with_name("wordfuse"), "recognize", given.export, clip
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        size = sum(path.stat().st_size for path in given.export.rglob("*"))
        print(f"{time.monotonic() - started:.2f} s from a cold command line; the export has {size / 1e6:.1f} MB")
        formats(recognizer, clips, given.every, Path(scratch))
    long_recording(recognizer, clips, noises)
    noise_alone(recognizer, noises, given.minutes)


if __name__ == "__main__":
    run_command(main)
