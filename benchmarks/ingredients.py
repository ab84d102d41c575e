#!/usr/bin/env python3
"""What each ingredient of a network's augmentation is worth: its accuracy without it, on held-out training speakers.

It trains on fold1.dev1 of a work directory that has passed stage 1. Audio is also tested in a simulated room, and
at 0 dB in two of the training noises, which are then left out of training.
"""

import tempfile
from argparse import Namespace
from pathlib import Path

import numpy as np
from common import run_step
from scipy.signal import fftconvolve

from wordfuse.commandline import Parser, run_command
from wordfuse.corpus.audio import stored_as
from wordfuse.corpus.datadir import read_data_dir, write_data_dir
from wordfuse.corpus.splits import dev_splits, main_splits
from wordfuse.media.audio import read_speech
from wordfuse.recipe.config import load_experiment, parse_assignment
from wordfuse.textfiles import read_keyed

HELD_OUT_NOISES = "buccaneer1", "m109"
ROOM_T60 = 0.6
WITHOUT = {
    "audio_robust": {
        "nothing": [],
        "noise": ["noisy=0"],
        "generated noise": ["generated=0"],
        "recorded noise": ["generated=1"],
        "reverberation": ["reverberant=0"],
        "vocal tract warping": ["warp=0"],
        "equaliser and contrast": ["equaliser_db=0", "contrast=0"],
        "tempo": ["tempo=0", "rubato=0"],
    },
    "lips_robust": {"nothing": [], "shift and zoom": ["shift=0", "zoom=0"], "mirroring": ["mirror=false"]},
}


def in_a_room(data: Path, out: Path, rate: int) -> None:
    """Each utterance through its own decaying noise, as strong as the direct sound."""
    out.mkdir()
    rng, heard = np.random.default_rng(0), []
    for utterance in read_data_dir(data):
        assert utterance.audio
        tail = rng.standard_normal(rate) * 10 ** (-3 * np.arange(rate) / (ROOM_T60 * rate))
        dry = read_speech(utterance.audio, rate)
        wet = fftconvolve(dry, np.append(1, tail / np.linalg.norm(tail)))[: len(dry)]
        heard.append(stored_as(utterance, 0.5 * wet / np.abs(wet).max(), rate, out))
    write_data_dir(out, heard)


def measure(given: Namespace, scratch: Path) -> None:
    split = dev_splits(main_splits(read_data_dir(given.data_dir))[0], 1)[0]
    train, tests = scratch / "train", {"clean": scratch / "clean"}
    write_data_dir(train, split.train)
    write_data_dir(tests["clean"], split.test)
    experiment = load_experiment([given.config], map(parse_assignment, given.set))
    kept = f"noise.train={' '.join(noise for noise in experiment.noise.train if noise not in HELD_OUT_NOISES)}"
    settings = [f"--config={given.config}", *(f"--set={assignment}" for assignment in (*given.set, kept))]
    noises = [f"--noise-dir={given.noise_dir}"] if given.noise_dir else []
    system = experiment.network_system(given.system)
    if given.system == "audio_robust":
        tests |= {name: scratch / name for name in (*HELD_OUT_NOISES, "room")}
        in_a_room(tests["clean"], tests["room"], experiment.corpus.hertz)
        for noise in HELD_OUT_NOISES:
            run_step(2, tests["clean"], tests[noise], f"--noise={noise}", "--snr=0", *noises, *settings)
    run_step(5, train, aligner := scratch / "aligner", f"--system={system.aligner}", *settings)
    for data in train, *tests.values():
        run_step(4 if system.features.is_visual else 3, data, data / "feats", f"--kind={system.features}", *settings)

    rows, model = [["without", *tests]], scratch / "network"
    for ingredient, changes in WITHOUT[given.system].items():
        changed = [f"--set=system.{given.system}.augment.{change}" for change in changes]
        run_step(6, train / "feats", aligner, model, f"--system={given.system}", *noises, *settings, *changed)
        rows.append([ingredient])
        for data in tests.values():
            run_step(7, data / "feats", model, scratch / "decode")
            words = read_keyed(scratch / "decode" / "hyp.txt", allow_empty=True)
            rows[-1].append(f"{100 * sum(words[u.id] == u.word for u in split.test) / len(split.test):.1f}")
    print(f"\nWord accuracy (%) on {len(split.test)} utterances", *map("\t".join, rows), sep="\n")


def main() -> None:
    parser = Parser(description=__doc__)
    parser.add_argument("data_dir", metavar="DATA_DIR", type=Path, help="such as egs/asc/work/data/clean")
    parser.add_argument("--config", type=Path, required=True, metavar="FILE", help="the recipe's experiment.yaml")
    parser.add_argument("--system", choices=WITHOUT, default="audio_robust")
    parser.add_argument("--noise-dir", type=Path, metavar="DIR", help="NOISEX-92, for the audio")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    given = parser.parse_args()
    given.data_dir = given.data_dir.resolve()
    with tempfile.TemporaryDirectory() as scratch:
        measure(given, Path(scratch))


if __name__ == "__main__":
    run_command(main)
