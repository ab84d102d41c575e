#!/usr/bin/env python3
"""One data dir with the utterances of several."""

from pathlib import Path

from wordfuse.commandline import Parser, run_command
from wordfuse.corpus.tools import combine


def main() -> None:
    parser = Parser(description=__doc__)
    parser.add_argument("out_dir", metavar="OUT_DIR", type=Path, help="a new or empty folder")
    parser.add_argument("data_dirs", metavar="DATA_DIR", type=Path, nargs="+")
    given = parser.parse_args()
    count, left_out = combine(given.data_dirs, given.out_dir)
    for name in left_out:
        print(f"{name} is left out, since not all the data dirs have it")
    print(f"{given.out_dir}: {count:,} utterances")


if __name__ == "__main__":
    run_command(main)
