#!/usr/bin/env python3
"""A data dir with only some speakers, words or utterances of another."""

from pathlib import Path

from wordfuse.commandline import Parser, run_command
from wordfuse.intake.tools import subset
from wordfuse.textfiles import composed, keyed_lines


def main() -> None:
    parser = Parser(description=__doc__)
    parser.add_argument("data_dir", metavar="DATA_DIR", type=Path)
    parser.add_argument("out_dir", metavar="OUT_DIR", type=Path, help="a new or empty folder")
    parser.add_argument("--speakers", metavar='"anna omar"')
    parser.add_argument("--words", metavar='"yes no"')
    parser.add_argument("--utt-list", type=Path, metavar="FILE", help="an id at the start of each line")
    parser.add_argument("--exclude", action="store_true", help="keep all the others instead")
    given = parser.parse_args()
    named = {"speaker": given.speakers, "word": given.words}
    wanted = {field: set(composed(names).split()) for field, names in named.items() if names}
    if given.utt_list:
        wanted["id"] = {id_ for _, id_, _ in keyed_lines(given.utt_list)}
    if not wanted:
        parser.error("give --speakers, --words or --utt-list.")
    print(f"{given.out_dir}: {subset(given.data_dir, given.out_dir, wanted, given.exclude):,} utterances")


if __name__ == "__main__":
    run_command(main)
