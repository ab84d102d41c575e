#!/usr/bin/env python3
"""Print Kaldi's %WER line for a file of hypotheses. Both files are in Kaldi's `text` format."""

from pathlib import Path

from wordfuse.commandline import Parser, run_command
from wordfuse.scoring.wer import wer_lines
from wordfuse.textfiles import read_keyed


def main() -> None:
    parser = Parser(description=__doc__)
    parser.add_argument("text", metavar="TEXT", type=Path, help="such as work/data/clean/text")
    parser.add_argument("hypotheses", metavar="HYP", type=Path, help="such as work/results/hyp/audio/clean.txt")
    parser.add_argument("--present", action="store_true", help="score only the utterances in HYP, such as one fold's")
    given = parser.parse_args()
    text, hypotheses = (read_keyed(path, allow_empty=True) for path in (given.text, given.hypotheses))
    print(wer_lines(text, hypotheses, given.present))


if __name__ == "__main__":
    run_command(main)
