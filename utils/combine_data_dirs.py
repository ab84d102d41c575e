#!/usr/bin/env python3
"""One data dir with the utterances of several."""

from pathlib import Path

from wordfuse.commandline import Parser, run_command
from wordfuse.intake.tools import combine


def main() -> None:
    parser = Parser(description=__doc__)
    parser.add_argument("out_dir", metavar="OUT_DIR", type=Path, help="a new or empty folder")
    parser.add_argument("data_dirs", metavar="DATA_DIR", type=Path, nargs="+")
    given = parser.parse_args()
    count, notes = combine(given.data_dirs, given.out_dir)
    for note in notes:
        print(note)
    print(f"{given.out_dir}: {count:,} utterances")


if __name__ == "__main__":
    run_command(main)
