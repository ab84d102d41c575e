"""Writes the files beside it with the code of the first release. See README.md. Usage: make.py"""

import dataclasses
import json
import os
import runpy
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

import numpy as np
import soundfile
import soxr

COMMIT = "b5892a9"
HERE = Path(__file__).resolve().parent
SHARED = "noise={test: synthetic_hiss, snrs: 5, train_snrs: 5, dev_snrs: 5}", "folds.count=2", "corpus.rate=8000"
NETWORK = "{width: 16, layers: 2, channels: 4, epochs: 60, least_examples: 0}"
EXPERIMENTS = {
    "work": ("systems=audio", "rejection.systems=", "system.audio.hmm={passes: 4, gaussians: 1}"),
    "av": (
        "systems=discrete av av_fixed av_robust",
        "rejection.systems=discrete av_robust",
        *(f"system.{name}.turns=1" for name in ("av", "av_fixed")),
        *(f"system.{name}.hmm={{passes: 4, gaussians: 2}}" for name in ("audio", "lips")),
        *(f"system.{name}_robust.network={NETWORK}" for name in ("audio", "lips")),
        "system.lips.transform.pca=3",
        "system.discrete.transform.codewords=8",
    ),
    "room": ("systems=bn", "rejection.systems=", "room={simulate: true, t60: 0.1, size: 3 3 2.5}"),
}
MODELS = {"audio": "mfcc", "discrete": "mfcc", "audio_robust": "fbank", "lips": "lips", "lips_robust": "mouth"}
FUSIONS = {
    "av/av": ("audio", "lips"),
    "av/av_fixed": ("audio", "lips"),
    "av/av_robust": ("audio_robust", "lips_robust"),
    "room/bn": ("mic1", "mic2", "mic3", "mic4"),
}


def run_experiments(scratch):
    source = scratch / "corpus"
    runpy.run_path(str(scratch / "wordfuse/local/demo.py"))["generate"](source, speakers=4, takes=2)
    for path in source.glob("*/*"):
        if path.name.partition("-")[0] not in ("sam", "o", "chil"):
            path.unlink()
        elif path.suffix == ".wav":
            soundfile.write(path, soxr.resample(*soundfile.read(path), 8000), 8000)
    # Inside the work directory, the corpus moves with it.
    shutil.copytree(source, scratch / "work/recordings", ignore=shutil.ignore_patterns("*.mkv", "*-2.wav"))
    environment = os.environ | {"PYTHONPATH": str(scratch / "wordfuse"), "WORDFUSE_PYTHON": sys.executable}
    more = {"work": [], "av": ["--only-folds=1 all"], "room": ["--only-folds=1", "--stop-stage=8"]}
    for name, settings in EXPERIMENTS.items():
        corpus = scratch / "work/recordings" if name == "work" else source
        options = f"--workdir={scratch / name}", f"--corpus={corpus}", "--nj=1", *more[name]
        assignments = (f"--set={setting}" for setting in (*SHARED, *settings))
        subprocess.run([scratch / "wordfuse/egs/demo/run.sh", *options, *assignments], env=environment, check=True)


def keep(folder, target, *patterns):
    (HERE / target).mkdir(parents=True, exist_ok=True)
    for path in (path for pattern in patterns for path in folder.glob(pattern)):
        shutil.copy(path, HERE / target)


def keep_parts(scratch):
    fold = scratch / "av/exp/fold1"
    for name in MODELS:
        keep(fold / name, f"models/{name}", "model.*", "network.onnx")
    for name, streams in FUSIONS.items():
        experiment, system = name.split("/")
        systems = scratch / experiment / "exp/fold1"
        keep(systems / system, f"fusions/{system}", "fusion.*")
        for scored in system, *streams:
            condition = "clean" if scored.startswith("lips") else "synthetic_hiss_5dB"  # noise does not reach them
            keep(systems / scored / f"decode_{condition}", f"scores/{scored}", "scores.tsv")
    keep(fold / "discrete/decode_synthetic_hiss_5dB", "scores/discrete", "scores.tsv")
    for folder in fold.glob("*/reject_*"):
        target = f"rejections/{folder.parent.name}/{folder.name.removeprefix('reject_')}"
        keep(folder, target, "rejection.*", "synthetic_hiss_5dB/verdicts.tsv")
    keep(scratch / "room/data/room", "room", "room.*")
    keep(scratch / "corpus/synth01", "clip", "sam-1.*")
    shutil.copytree(scratch / "av/export", HERE / "export", ignore=shutil.ignore_patterns(".*"))


def keep_answers(scratch):
    from wordfuse import Recognizer
    from wordfuse.corpus.archive import read_features
    from wordfuse.corpus.datadir import read_data_dir, read_scp
    from wordfuse.models.model import Model
    from wordfuse.simulate.room import Room

    samples, rate = soundfile.read(HERE / "clip/sam-1.wav", dtype="float32")
    features = {
        kind: read_features(read_scp(scratch / f"av/feats/{kind}/clean/feats.scp")["synth01-sam-1"])
        for kind in MODELS.values()
    }
    np.savez_compressed(HERE / "clip/features.npz", **features)
    recognizer, room = Recognizer.load(HERE / "export"), Room.load(HERE / "room")
    stored = read_scp(scratch / "work/feats/mfcc/clean/feats.scp")
    answers = {
        "models": {name: Model.load(HERE / "models" / name).score(features[k]).tolist() for name, k in MODELS.items()},
        "export": {
            "sound and lips": dataclasses.asdict(recognizer.recognize(HERE / "clip/sam-1.wav")),
            "sound": dataclasses.asdict(recognizer.recognize(samples, rate)),
        },
        "room": [room.position("a"), [float(room.speech("a", samples, k).std()) for k in range(4)]],
        "data": {
            u.id: [u.speaker, u.word, u.duration, float(read_features(stored[u.id]).std())]
            for u in read_data_dir(scratch / "work/data/clean")
        },
    }
    (HERE / "answers.json").write_text(json.dumps(answers, indent=1, ensure_ascii=False) + "\n", encoding="utf-8")


def keep_work(scratch):
    """The scratch folder's name gives way to one as long, since stamps hold the files' sizes."""
    shutil.rmtree(scratch / "work/log")
    real = bytes(scratch)
    for path in (scratch / "work").rglob("*"):
        if path.is_file():
            path.write_bytes(path.read_bytes().replace(real, b"/elsewhere".ljust(len(real), b"_")))
    with tarfile.open(HERE / "work.tar.xz", "w:xz") as tar:
        tar.add(scratch / "work", "work", filter=lambda member: member.replace(uname="", gname="", deep=False))


def main():
    for name in "models", "fusions", "scores", "rejections", "room", "clip", "export":
        shutil.rmtree(HERE / name, ignore_errors=True)
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name).resolve()
        source = subprocess.check_output(["git", "archive", "--prefix=wordfuse/", COMMIT], cwd=HERE.parents[1])
        subprocess.run(["tar", "-x", "-C", scratch], input=source, check=True)
        sys.path.insert(0, str(scratch / "wordfuse"))
        run_experiments(scratch)
        keep_parts(scratch)
        keep_answers(scratch)
        keep_work(scratch)


if __name__ == "__main__":
    main()
