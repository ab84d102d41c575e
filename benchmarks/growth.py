#!/usr/bin/env python3
"""Every stage at a small and a large size: its CPU time, how that grows, and the largest process.

One fold, one noise at one SNR, and one epoch for networks. The larger corpora are copies, so accuracy means nothing.
"""

import runpy
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from common import Usage, corpus_parser, perturbed, recipe, scratch

from wordfuse.commandline import run_command
from wordfuse.corpus.datadir import read_data_dir, write_data_dir
from wordfuse.corpus.utterance import Utterance
from wordfuse.recipe.layout import ROOT, STAGES
from wordfuse.scoring.prose import markdown_table

BRIEF = "network={epochs: 1, least_examples: 0}"
SHARED = (
    *("noise.test=synthetic_hiss", "noise.snrs=10", "noise.train=synthetic_hiss", "noise.train_snrs=0"),
    *(f"system.audio_robust.{BRIEF}", f"system.lips_robust.{BRIEF}"),
)
SOUND = "system.both={like: av_robust, streams: audio audio_robust}", "systems=both"
ROOM = "room.simulate=true", "systems=mics_robust"
VARIANTS = 13  # of each word, which makes 520 of 40


def by_stage(name: str, work: Path, corpus: Path, settings: Sequence[str]) -> dict[str, Usage]:
    options = ["--corpus", corpus, "--only-folds=1", *(f"--set={setting}" for setting in (*SHARED, *settings))]
    stages = {f"{n} {STAGES[n]}": (f"--stage={n}", f"--stop-stage={n}") for n in STAGES if n != 11}
    return {label: recipe(name, work, *options, *more) for label, more in {**stages, "a rerun": ()}.items()}


def many_words(utterances: Sequence[Utterance]) -> list[Utterance]:
    seen: Counter[tuple[str, str]] = Counter()
    relabelled = []
    for utterance in utterances:
        if (variant := seen[utterance.speaker, utterance.word]) < VARIANTS:
            relabelled.append(replace(utterance, word=f"{utterance.word}{variant}"))
        seen[utterance.speaker, utterance.word] += 1
    return relabelled


def show(cases: dict[str, dict[str, Usage]]) -> None:
    """Each later case beside the first."""
    first = next(iter(cases.values()))
    rows = [
        [
            n,
            *(
                f"{usages[n].cpu:.1f}" + ("" if usages is first else f" ({usages[n].cpu / first[n].cpu:.1f}×)")
                for usages in cases.values()
            ),
        ]
        for n in first
    ]
    peaks = [f"{max(usage.peak_gb for usage in usages.values()):.1f}" for usages in cases.values()]
    print(markdown_table([["CPU seconds", *cases], *rows, ["largest process, GB", *peaks]]), end="\n\n", flush=True)


def main() -> None:
    parser = corpus_parser(__doc__)
    parser.add_argument("--only", choices=["sound", "room", "video"])
    given = parser.parse_args()
    with scratch() as folder:
        recipe("asc", folder / "asc", "--corpus", given.corpus, "--stop-stage=1")
        utterances = read_data_dir(folder / "asc/data/clean")

        def on(name: str, chosen: Sequence[Utterance], settings: Sequence[str]) -> tuple[str, dict[str, Usage]]:
            write_data_dir(folder / name, chosen)
            label = f"{len(chosen):,} of {len({u.word for u in chosen})} words{', room' if settings == ROOM else ''}"
            return label, by_stage("template", folder / f"{name}_work", folder / name, settings)

        if given.only in (None, "sound"):
            large = perturbed(utterances, given.copies, folder / "copies")
            show(
                dict([on("small", utterances, SOUND), on("large", large, SOUND), on("words", many_words(large), SOUND)])
            )
        if given.only in (None, "room"):
            few = [u for u in utterances if u.word in sorted({u.word for u in utterances[:200]})[:4]]
            show(dict([on("room_small", few, ROOM), on("room_large", utterances, ROOM)]))
        if given.only in (None, "video"):
            cases = {}
            for takes in 2, 2 * given.copies:
                runpy.run_path(str(ROOT / "local/demo.py"))["generate"](corpus := folder / f"demo{takes}", takes=takes)
                label = f"{len(list(corpus.glob('*/*.wav'))):,} with video (synthetic)"
                cases[label] = by_stage("demo", folder / f"demo{takes}_work", corpus, ["systems=av_robust"])
            show(cases)


if __name__ == "__main__":
    run_command(main)
