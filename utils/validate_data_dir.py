#!/usr/bin/env python3
"""Check a data dir's tables, open every recording, and list all faults."""

from pathlib import Path

from wordfuse.commandline import Parser, run_command
from wordfuse.intake.tools import validate


def main() -> None:
    parser = Parser(description=__doc__)
    parser.add_argument("data_dir", metavar="DATA_DIR", type=Path)
    given = parser.parse_args()
    print(f"{given.data_dir}: {validate(given.data_dir):,} utterances, no faults")


if __name__ == "__main__":
    run_command(main)
