#!/usr/bin/env python3
"""Cut recordings that hold several takes of a word at their pauses, into a data dir with `segments`."""

from pathlib import Path

from wordfuse.commandline import Parser, run_command
from wordfuse.intake.takes import split_takes


def main() -> None:
    parser = Parser(description=__doc__)
    parser.add_argument("corpus", metavar="CORPUS", type=Path, help="word folders, a list or a data dir")
    parser.add_argument("out_dir", metavar="OUT_DIR", type=Path, help="a new or empty folder")
    parser.add_argument("--speaker-pattern", metavar="REGEX", help="finds the speaker in each path")
    parser.add_argument("--vocabulary", metavar="WORDS", type=str.split, default=[], help="which folders are the words")
    given = parser.parse_args()
    for path, count in split_takes(given.corpus, given.out_dir, given.speaker_pattern, given.vocabulary).items():
        print(f"{count} takes in {path}")
    print(f"Listen to the cuts in {given.out_dir / 'wav'} and mend `segments`. Then give: --corpus {given.out_dir}")


if __name__ == "__main__":
    run_command(main)
