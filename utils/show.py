#!/usr/bin/env python3
"""Print or plot an archive entry, a model, a graph of words or an N-best list.

show.py work/feats/mfcc/clean/feats.scp [UTTERANCE]
show.py work/exp/fold1/audio [WORD]
show.py work/exp/fold1/audio/graph [SENTENCE]
show.py work/exp/fold1/audio/decode_clean [UTTERANCE]
"""

from pathlib import Path

from wordfuse.commandline import Parser, run_command
from wordfuse.textfiles import composed


def main() -> None:
    parser = Parser(description=__doc__)
    parser.add_argument("path", metavar="PATH", type=Path, help="an .ark or .scp file, or a folder that a stage wrote")
    parser.add_argument("key", metavar="KEY", type=composed, nargs="?", help="without it, an overview")
    parser.add_argument("--plot", type=Path, metavar="FILE", help="draw it into a .png, .pdf or .svg file")
    given = parser.parse_args()

    from wordfuse.report.plotting import save_figure  # after --help, which needs none of it
    from wordfuse.report.show import view_of

    view = view_of(given.path)
    if given.plot:
        save_figure(view.figure(given.key), given.plot)
    else:
        for line in view.lines(given.key):
            print(line)


if __name__ == "__main__":
    run_command(main)
