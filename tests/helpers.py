"""What several test files use."""

import csv
import functools
import http.server
import os
import re
import subprocess
import sys
import threading
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
import soundfile

REPO = Path(__file__).resolve().parent.parent
ENVIRONMENT = {**os.environ, "WORDFUSE_PYTHON": sys.executable, "no_proxy": "127.0.0.1"}
ENVIRONMENT |= {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(REPO / "tests/no models")}
TIMED = "timing.tsv", "report.html"
SMALL = (
    "noise.test=synthetic_hiss",
    "noise.snrs=10 0",
    "noise.dev_snrs=0",
    "folds.count=2",
    "system.av.turns=2",
    "system.av_fixed.turns=2",
    "systems=audio lips av av_fixed",
    "rejection.systems=",
    "system.audio.hmm.passes=6",
    "system.lips.hmm.passes=6",
)


def command(*arguments, fails=False, cwd=None, env=None):
    """Everything that it printed."""
    result = subprocess.run(
        [str(argument) for argument in arguments],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        cwd=cwd,
        env=env or ENVIRONMENT,
    )
    assert bool(result.returncode) == fails, result.stdout
    assert "Traceback" not in result.stdout, result.stdout
    return result.stdout


def script(name, *arguments, **options):
    return command(sys.executable, REPO / name, *arguments, **options)


class Recipe:
    def __init__(self, work, corpus, name="demo"):
        self.work, self.corpus, self.name = work, corpus, name

    def start(self, *arguments, **options):
        settings = [part for setting in SMALL for part in ("--set", setting)]
        return self.run("--corpus", self.corpus or "", *settings, *arguments, **options)

    def run(self, *arguments, **options):
        """With one worker unless told otherwise: each spends longer on its imports than on such small jobs."""
        return command(REPO / "egs" / self.name / "run.sh", "--workdir", self.work, "--nj=1", *arguments, **options)

    def pending(self, *arguments, **options):
        """The jobs that a run would redo."""
        return set(re.findall(r"^  (\S+) \(", self.run("--dry-run", *arguments, **options), re.MULTILINE))

    def contents(self, pattern):
        files = (path for path in self.work.glob(pattern) if path.is_file() and not path.name.startswith("."))
        return {str(path.relative_to(self.work)): path.read_bytes() for path in files if path.name not in TIMED}

    def rows(self, name):
        with (self.work / name).open(encoding="utf-8") as file:
            return list(csv.DictReader(file, delimiter="\t"))


def keyed(path):
    return {line.split(" ")[0]: line.partition(" ")[2] for line in path.read_text(encoding="utf-8").splitlines()}


def tone(seconds=0.5, rate=16000, hertz=440, level=0.3):
    return (level * np.sin(2 * np.pi * hertz * np.arange(round(seconds * rate)) / rate)).astype(np.float32)


def play_backwards(path):
    """Makes it another recording, and no copy of any."""
    samples, rate = soundfile.read(path, dtype="int16")
    soundfile.write(path, samples[::-1], rate)


def write_film(path, frames, times, sound=None, sound_starts=0.0):
    """Lossless video with these frame times in seconds, and 16 kHz sound if there is any."""
    with av.open(str(path), "w") as container:
        picture = container.add_stream("ffv1", rate=25)
        picture.height, picture.width = frames.shape[1:]
        picture.pix_fmt, picture.codec_context.time_base = "gray", Fraction(1, 1000)
        track = container.add_stream("pcm_s16le", rate=16000, layout="mono") if sound is not None else None
        for image, time in zip(frames, times, strict=True):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(image), format="gray")
            frame.pts, frame.time_base = round(1000 * time), Fraction(1, 1000)
            container.mux(picture.encode(frame))
        container.mux(picture.encode())
        if track:
            block = av.AudioFrame.from_ndarray(np.rint(sound * 32768).astype(np.int16)[None], "s16", "mono")
            block.sample_rate, block.pts, block.time_base = 16000, round(16000 * sound_starts), Fraction(1, 16000)
            container.mux(track.encode(block))
            container.mux(track.encode())


@contextmanager
def serving(folder):
    """The address of `folder`, on loopback."""
    server = http.server.ThreadingHTTPServer(
        ("127.0.0.1", 0), functools.partial(http.server.SimpleHTTPRequestHandler, directory=folder)
    )
    threading.Thread(target=server.serve_forever, daemon=True).start()
    try:
        yield f"http://127.0.0.1:{server.server_port}"
    finally:
        server.shutdown()
        server.server_close()


def tiny_whisper(folder, width=16):
    """A Whisper with random weights, in the publisher's format."""
    import torch
    from transformers import WhisperConfig, WhisperModel

    torch.manual_seed(0)
    sizes = {"layers": 2, "attention_heads": 2, "ffn_dim": 32}
    both = {f"{side}_{name}": size for side in ("encoder", "decoder") for name, size in sizes.items()}
    WhisperModel(WhisperConfig(d_model=width, init_std=0.2, **both)).save_pretrained(folder)
    return folder


def decode(model, frames):
    """The scores of its words, and the evidence."""
    from wordfuse.models.decoder import Decoder

    return Decoder(model).score(Decoder(model).hear(frames))
