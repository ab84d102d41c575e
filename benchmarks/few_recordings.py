#!/usr/bin/env python3
"""What the template's export does with its defaults when it has few recordings, and what `wordfuse adapt` adds.

CORPORA holds speech_commands, fsdd, asc and talk/train. Each line is a draw; every figure is a percentage.
"""

import random
import re
import shutil
import subprocess
import sys
import time
import zlib
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from wordfuse.commandline import Parser, run_command
from wordfuse.recipe.layout import ROOT
from wordfuse.textfiles import read_tsv, write_tsv

TEN = "yes", "no", "up", "down", "left", "right", "on", "off", "stop", "go"
NAMES = {
    "speech_commands": r"/(?P<word>[^/]+)/(?P<speaker>[^/_]+)_nohash_\d+\.\w+$",
    "fsdd": r"/(?P<word>\d)_(?P<speaker>[a-z]+)_\d+\.wav$",
    "asc": r"/(?P<word>[^/]+)/(?P<speaker>\d+)_NO_\d+\.\w+$",
}
PARTS = "five", *NAMES


class Recording(NamedTuple):
    path: Path
    word: str
    speaker: str


def recordings(folder: Path) -> list[Recording]:
    matches = ((path, re.search(NAMES[folder.name], str(path))) for path in sorted(folder.rglob("*.*")))
    return [Recording(path, match["word"], match["speaker"]) for path, match in matches if match]


def drawn(pool: Sequence[Recording], count: int, rng: random.Random) -> list[Recording]:
    """That many of each word."""
    return [
        r for word in sorted({r.word for r in pool}) for r in rng.sample([r for r in pool if r.word == word], count)
    ]


def speakers_with(pool: Iterable[Recording], words: Collection[str], takes: int) -> list[str]:
    counts = Counter((r.speaker, r.word) for r in pool)
    return sorted({speaker for speaker, _ in counts if all(counts[speaker, word] >= takes for word in words)})


class Bench:
    def __init__(self, corpora: Path, work: Path) -> None:
        self.corpora, self.work = corpora, work

    def listed(self, name: str, chosen: Iterable[Recording]) -> Path:
        write_tsv(path := self.work / f"{name}.tsv", Recording._fields, chosen)
        return path

    def run(self, *command: object) -> None:
        subprocess.run([*map(str, command)], check=True, stdout=subprocess.DEVNULL)

    def export(self, part: str, chosen: Iterable[Recording]) -> Path:
        """The draws share a work directory, and so the features of the talk."""
        places = "--corpus", self.listed("train", chosen), "--talk-dir", self.corpora / "talk/train"
        work = self.work / ("8kHz" if part == "fsdd" else "16kHz")
        self.run(ROOT / "egs/template/run.sh", *places, "--workdir", work, "--only-folds", "all")
        return work / "export"

    def measure(self, title: str, export: Path, chosen: Sequence[Recording], known: Collection[str]) -> None:
        answers = self.work / "answers.tsv"
        self.run(
            Path(sys.executable).with_name("wordfuse"),
            "evaluate",
            export,
            self.listed("test", chosen),
            "--tsv",
            answers,
        )
        header, cells = read_tsv(answers)
        rows, words = [dict(zip(header, row, strict=True)) for row in cells], {w.replace(" ", "_") for w in known}
        commands, others = ([row for row in rows if (row["said"] in words) == wanted] for wanted in (True, False))
        shares = {
            "best word": [row["best"] == row["said"] for row in commands],
            "accepted": [row["outcome"] == "right" for row in commands],
            "other words rejected": [row["outcome"] != "let in" for row in others],
        }
        figures = (f"{name} {100 * sum(hits) / len(hits):.1f} of {len(hits)}" for name, hits in shares.items() if hits)
        print(f"{title}: {'; '.join(figures)}", flush=True)

    def five_clips(self, rng: random.Random) -> None:
        """The defaults were chosen on the half of the speakers that is trained on here."""
        pool = recordings(self.corpora / "speech_commands")
        tested = [r for r in pool if r.word not in TEN or not zlib.crc32(r.speaker.encode()) & 32]
        export = self.export("five", drawn(sorted({*pool} - {*tested}), 5, rng))
        self.measure("five clips a word", export, tested, TEN)

        speaker = rng.choice(speakers_with(tested, TEN, 4))
        takes = drawn([r for r in tested if r.speaker == speaker and r.word in TEN], 3, rng)
        digits = [r._replace(word="seven") for r in recordings(self.corpora / "fsdd") if r.word == "7"]
        teacher = rng.choice(speakers_with(digits, ["seven"], 4))
        takes += drawn([r for r in digits if r.speaker == teacher], 3, rng)
        shutil.rmtree(adapted := self.work / "adapted", ignore_errors=True)
        started = time.monotonic()
        self.run(Path(sys.executable).with_name("wordfuse"), "adapt", export, self.listed("takes", takes), adapted)
        print(f"  adapt takes {time.monotonic() - started:.0f} s")
        for title, chosen in {
            "the new speaker": [r for r in tested if r.speaker == speaker and r.word in TEN],
            "the new word, by its speaker": [r for r in digits if r.speaker == teacher],
            "the new word, by others": [r for r in digits if r.speaker != teacher],
            "what it knew": [r for r in tested if r.word != "seven"],
        }.items():
            self.measure(f"  {title}", adapted, [r for r in chosen if r not in takes], [*TEN, "seven"])

    def three_takes(self, corpus: str, rng: random.Random) -> None:
        pool = recordings(self.corpora / corpus)
        words = TEN if corpus == "speech_commands" else {r.word for r in pool}
        speaker = rng.choice(speakers_with(pool, words, 4))
        takes = drawn(said := [r for r in pool if r.speaker == speaker and r.word in words], 3, rng)
        tested = [r for r in pool if (r in said and r not in takes) or r.word not in words]
        self.measure(f"three takes by {corpus}'s {speaker}", self.export(corpus, takes), tested, words)


def main() -> None:
    parser = Parser(description=__doc__)
    parser.add_argument("corpora", metavar="CORPORA", type=Path)
    parser.add_argument("workdir", metavar="WORKDIR", type=Path)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--draws", type=int, default=3, metavar="N", help="default: %(default)s")
    given = parser.parse_args()
    given.workdir.mkdir(parents=True, exist_ok=True)
    bench = Bench(given.corpora.resolve(), given.workdir.resolve())
    for part in given.parts:
        for rng in map(random.Random, range(given.draws)):
            bench.five_clips(rng) if part == "five" else bench.three_takes(part, rng)


if __name__ == "__main__":
    run_command(main)
