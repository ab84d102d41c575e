#!/usr/bin/env python3
"""What users wait for besides the work: --help, a rerun with nothing to do, and how much a second core gains."""

import sys
from pathlib import Path

from common import corpus_parser, noise_options, recipe, scratch, timed

from wordfuse.commandline import run_command


def main() -> None:
    given = corpus_parser(__doc__).parse_args()
    with scratch() as folder:
        options = "--corpus", given.corpus, *noise_options(given.corpus, given.noise_dir), "--systems=audio"
        one, two = (recipe("asc", folder / f"nj{count}", *options, f"--nj={count}").wall for count in (1, 2))
        print(f"asc --systems audio: {one:.0f} s with one job and {two:.0f} s with two, {one / two:.2f} times as fast")
        command = Path(sys.executable).with_name("wordfuse")
        for name, call in {
            "a rerun with nothing to do": lambda: recipe("asc", folder / "nj2", "--systems=audio"),
            "run.sh --help": lambda: recipe("asc", folder / "nj2", "--help"),
            "wordfuse --help": lambda: timed(command, "--help"),
            "wordfuse compare": lambda: timed(command, "compare", folder / "nj1", folder / "nj2"),
        }.items():
            print(f"{name}: {sorted(call().wall for _ in range(3))[1]:.2f} s")  # type: ignore[no-untyped-call]


if __name__ == "__main__":
    run_command(main)
