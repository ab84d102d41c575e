#!/usr/bin/env python3
"""Sort a data dir's tables and drop the utterances that cannot be used. The old tables are kept in .backup/."""

from pathlib import Path

from wordfuse.commandline import Parser, run_command
from wordfuse.intake.tools import fix


def main() -> None:
    parser = Parser(description=__doc__)
    parser.add_argument("data_dir", metavar="DATA_DIR", type=Path)
    given = parser.parse_args()
    dropped, mended, backup = fix(given.data_dir)
    for fault in mended:
        print(f"taken out: {fault}")
    for id_, cause in dropped.items():
        print(f"dropped {id_}: {cause}")
    print(f"{len(dropped):,} dropped. The old tables and this list are in {backup}")


if __name__ == "__main__":
    run_command(main)
