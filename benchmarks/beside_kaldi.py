"""wordfuse beside Kaldi, and beside pomegranate's own `fit`: the same data, 39 features, 14 states, 3 Gaussians,
20 passes and fold 1. Times are CPU seconds of whole processes, with start-up and files.
"""
# ruff: noqa: E402

import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from wordfuse.commandline import run_command, use_one_thread

use_one_thread()  # before NumPy loads

import numpy as np
from common import corpus_parser, noise_options, perturbed, recipe, run_step, scratch, timed
from kaldi import Kaldi

from wordfuse.corpus.datadir import read_data_dir, write_data_dir
from wordfuse.corpus.utterance import Utterance
from wordfuse.scoring.prose import markdown_table
from wordfuse.textfiles import read_keyed, read_tsv, write_json, write_keyed

STATES, GAUSSIANS, PASSES, DIM = 14, 3, 20, 39
SMALL_WORDS = 4  # for pomegranate
Row = list[str]


def write_config(folder: Path, words: Sequence[str]) -> Path:
    """Two made-up phones a word give every word the same number of states. Kaldi has no stage 9."""
    write_keyed(folder / "lexicon.txt", dict.fromkeys(words, "a b"))
    hmm = {"states_per_phone": STATES // 2, "gaussians": GAUSSIANS, "passes": PASSES}
    settings = {"corpus": {"lexicon": "lexicon.txt"}, "systems": "audio", "rejection": {"systems": []}}
    write_json(folder / "same.yaml", settings | {"system": {"audio": {"transform": {"deltas": 2}, "hmm": hmm}}})
    return folder / "same.yaml"


def step(stage: int, *arguments: object) -> float:
    return run_step(stage, *arguments).cpu


def accuracy(hypotheses: Mapping[str, str], utterances: Sequence[Utterance]) -> float:
    return 100 * float(np.mean([hypotheses.get(u.id) == u.word for u in utterances if u.fold == 1]))


def row(work: str, ours: float, theirs: float, frames: float = 0, accuracies: Sequence[float] = ()) -> Row:
    each = f"{1e6 * ours / frames:.2f}, {1e6 * theirs / frames:.2f}" if frames else ""
    made = [
        work,
        f"{ours:.1f}",
        f"{theirs:.1f}",
        f"{theirs / ours:.1f}×",
        each,
        ", ".join(f"{a:.1f}" for a in accuracies),
    ]
    print(*made, sep="\t", file=sys.stderr, flush=True)
    return made


def frames_of(utterances: Sequence[Utterance]) -> int:
    return sum(int(100 * (utterance.duration or 0) - 1.5) for utterance in utterances)


def subset(data: Path, out: Path, utterances: Sequence[Utterance]) -> Path:
    ids = {utterance.id for utterance in utterances}
    write_data_dir(out, [utterance for utterance in read_data_dir(data) if utterance.id in ids])
    if (data / "feats.json").is_file():
        (out / "feats.json").write_bytes((data / "feats.json").read_bytes())
    return out


def by_step(folder: Path, utterances: Sequence[Utterance], config: Path, noise: Sequence[str]) -> Iterator[Row]:
    """Both score every utterance; the accuracy is that of the held-out ones.

    Our means and deltas are part of training and scoring.
    """
    size, words = f"{len(utterances):,}", sorted({utterance.word for utterance in utterances})
    train, frames = [utterance for utterance in utterances if utterance.fold != 1], frames_of(utterances)
    write_data_dir(data := folder / "data", utterances)
    kaldi = Kaldi(folder / "kaldi", words, STATES, GAUSSIANS, PASSES)
    ours, (theirs, deltas) = step(3, data, folder / "feats"), kaldi.features(data, "all")
    yield row(f"{size}: features", ours, theirs + deltas, frames)
    yield row(f"{size}: features, without Kaldi's means and deltas", ours, theirs, frames)
    kaldi.subset("train", "all", training := subset(folder / "feats", folder / "train", train))
    trained = (
        step(5, training, folder / "model", "--config", config),
        kaldi.train("train", read_keyed(training / "text"), DIM),
    )
    ours, (theirs, best) = step(7, folder / "feats", folder / "model", folder / "decode"), kaldi.decode("all")
    right = accuracy(read_keyed(folder / "decode/hyp.txt", allow_empty=True), utterances), accuracy(best, utterances)
    yield row(f"{size}: training", *trained, PASSES * frames_of(train), right)
    yield row(f"{size}: scoring, clean", ours, theirs, frames, right)
    step(2, data, folder / "noisy", *noise, "--snr=20", "--set=noise.speech_power=utterance")
    step(3, folder / "noisy", folder / "feats_noisy")
    kaldi.features(folder / "noisy", "all")
    ours, (theirs, best) = step(7, folder / "feats_noisy", folder / "model", folder / "decode"), kaldi.decode("all")
    right = accuracy(read_keyed(folder / "decode/hyp.txt", allow_empty=True), utterances), accuracy(best, utterances)
    yield row(f"{size}: scoring, at 20 dB", ours, theirs, frames, right)


def through_the_recipe(folder: Path, work: Path, utterances: Sequence[Utterance]) -> Row:
    """Stage 3 makes every utterance's features in every condition, for all folds; Kaldi only those that it needs."""
    ours = recipe("asc", work, "--only-folds=1", "--stage=3", "--stop-stage=7").cpu
    recipe("asc", work, "--only-folds=1", "--stage=10")
    header, rows = read_tsv(work / "results/accuracy.tsv")
    by_condition = {cells[header.index("condition")]: float(cells[header.index("accuracy")]) for cells in rows}
    kaldi = Kaldi(folder / "kaldi", sorted({utterance.word for utterance in utterances}), STATES, GAUSSIANS, PASSES)
    train = subset(work / "data/clean", folder / "train", [u for u in utterances if u.fold != 1])
    theirs, right = sum(kaldi.features(train, "train")) + kaldi.train("train", read_keyed(train / "text"), DIM), []
    for condition in by_condition:
        test = subset(work / "data" / condition, folder / "test", [u for u in utterances if u.fold == 1])
        theirs += sum(kaldi.features(test, "test"))
        seconds, best = kaldi.decode("test")
        theirs += seconds
        right.append(accuracy(best, utterances))
    means = float(np.mean(list(by_condition.values()))), float(np.mean(right))
    return row(f"{len(utterances):,}: stages 3, 5 and 7, {len(right)} conditions", ours, theirs, accuracies=means)


def beside_pomegranate(folder: Path, feats: Path, utterances: Sequence[Utterance], config: Path) -> Row:
    words = sorted({utterance.word for utterance in utterances})[:SMALL_WORDS]
    chosen = [utterance for utterance in utterances if utterance.word in words]
    learned = [utterance for utterance in chosen if utterance.fold != 1]
    train, test = (
        subset(feats, folder / "train", learned),
        subset(feats, folder / "test", [u for u in chosen if u.fold == 1]),
    )
    ours = step(5, train, folder / "model", "--config", config)
    step(7, test, folder / "model", folder / "ours")
    step(5, train, folder / "start", "--config", config, "--set=system.audio.hmm.passes=1")
    timed(
        sys.executable,
        Path(__file__).with_name("pomegranate_fit.py"),
        folder / "start",
        train,
        test,
        PASSES,
        folder / "theirs",
    )
    theirs = float(read_keyed(folder / "theirs/seconds")["training"])
    right = [accuracy(read_keyed(folder / side / "hyp.txt", allow_empty=True), chosen) for side in ("ours", "theirs")]
    return row(f"{len(chosen):,}: training, beside pomegranate", ours, theirs, PASSES * frames_of(learned), right)


def arithmetic_alone(words: int) -> float:
    """µs a frame for every Gaussian's matrix product and exponential, in NumPy."""
    rng = np.random.default_rng(0)
    frames = rng.random((256, 2 * DIM + 1), np.float32) / 10
    coefficients = rng.random((2 * DIM + 1, (words * STATES + 1) * GAUSSIANS), np.float32)
    out, started = frames @ coefficients, time.process_time()
    for _ in range(1000):
        np.exp(np.matmul(frames, coefficients, out=out), out=out)
    return 1e3 * (time.process_time() - started) / len(frames)


def main() -> None:
    parser = corpus_parser(__doc__)
    parser.prog = "benchmarks/run.sh"
    given = parser.parse_args()
    with scratch() as folder:
        work, noises = folder / "work", noise_options(given.corpus, given.noise_dir)
        recipe("asc", work, "--corpus", given.corpus, *noises, "--stop-stage=1")
        utterances = read_data_dir(work / "data/clean")
        config = write_config(folder, words := sorted({utterance.word for utterance in utterances}))
        # Untimed, and so that Numba has compiled what it will keep.
        few = subset(work / "data/clean", folder / "few", utterances[::20])
        step(5, few, folder / "few_model")
        step(7, few, folder / "few_model", folder / "few_decode")

        noise = [noises[0], "--noise=factory1"] if len(noises) == 1 else ["--noise=synthetic_clatter"]
        rows = list(by_step(folder / "small", utterances, config, noise))
        if given.copies > 1:
            rows += by_step(folder / "large", perturbed(utterances, given.copies, folder / "copies"), config, noise)
        scoring, floor = float(rows[-1][4].partition(",")[0]), arithmetic_alone(len(words))
        recipe("asc", work, "--config", config, "--only-folds=1", "--stop-stage=2")
        rows.append(through_the_recipe(folder / "recipe", work, utterances))
        rows.append(beside_pomegranate(folder / "pomegranate", folder / "small/feats", utterances, config))
    header = ["utterances: work", "wordfuse, s", "the other, s", "ratio", "µs a frame (and pass)", "accuracy, %"]
    print(markdown_table([header, *rows]))
    print(
        f"\nMatrix product and exponentials alone: {floor:.2f} µs a frame. Scoring: {scoring / floor:.2f} times that."
    )


if __name__ == "__main__":
    run_command(main)
