"""The `wordfuse` command. What each subcommand needs is imported once it is chosen, so that `--help` is quick."""

import shlex
import sys
from argparse import Namespace
from importlib.util import find_spec
from pathlib import Path

from wordfuse import __version__
from wordfuse.commandline import Parser, run_command, use_one_thread
from wordfuse.errors import InputError
from wordfuse.recipe.layout import recipes
from wordfuse.recipe.options import listed


def main() -> None:
    parser = Parser(prog="wordfuse", description="Recognise spoken commands in noise.")
    parser.add_argument("--version", action="version", version=f"wordfuse {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    init = commands.add_parser("init", help="make a runnable copy of a recipe")
    init.set_defaults(run=_init)
    init.add_argument("folder", metavar="DIR", type=Path, help="a new or empty folder")
    known = f"{', '.join(recipes())} (default: demo)"
    init.add_argument("--from", dest="recipe", default="demo", metavar="RECIPE", help=known)

    recognize = commands.add_parser("recognize", help="print each file's words, with an exported recogniser")
    recognize.set_defaults(run=_recognize)
    add = recognize.add_argument
    add("model_dir", metavar="MODEL_DIR", type=Path, help="the export/ folder of stage 11")
    add("files", metavar="FILE", nargs="+", help="audio or video; with --ctm, - for samples on standard input")
    cut = recognize.add_mutually_exclusive_group()
    cut.add_argument("--threshold", type=float, metavar="P", help="the confidence that a word must exceed, 0 to 1")
    cut.add_argument("--no-reject", action="store_true", help="print the best word whatever its confidence")
    add("--grammar", type=Path, metavar="FILE", help="listen for these sentences only, in any words that it knows")
    add("--json", action="store_true", help="print an object for each answer, with times, intent and slots")
    add("--ctm", action="store_true", help="find the words in long recordings: file 1 start duration word confidence")
    add("--rate", type=int, metavar="HZ", help="of the 16-bit little-endian samples on standard input")
    add("--channels", type=int, default=1, metavar="N", help="of those samples (default: 1)")

    evaluate = commands.add_parser("evaluate", help="measure an exported recogniser on new recordings")
    evaluate.set_defaults(run=_evaluate)
    add = evaluate.add_argument
    add("model_dir", metavar="MODEL_DIR", type=Path, help="the export/ folder of stage 11")
    add("corpus", metavar="CORPUS", type=Path, help="folders of words, a list, a data dir, or a zip or tar file")
    add("--threshold", type=float, metavar="P", help="the confidence that a word must exceed, 0 to 1")
    add("--grammar", type=Path, metavar="FILE", help="listen for these sentences only")
    keys = "speaker_pattern, corrections, corpus.vocabulary, corpus.leave_out or corpus.long_pauses"
    add("--set", dest="settings", action="append", default=[], metavar="KEY=VALUE", help=keys)
    add("--tsv", type=Path, metavar="FILE", help="also write each recording's answer there")

    adapt = commands.add_parser("adapt", help="make a new export that also knows a corpus's speakers and words")
    adapt.set_defaults(run=_adapt)
    add = adapt.add_argument
    add("model_dir", metavar="MODEL_DIR", type=Path, help="an export that has the system `pretrained`")
    add("corpus", metavar="CORPUS", type=Path, help="about three takes of each word, in any layout that evaluate reads")
    add("out_dir", metavar="OUT_DIR", type=Path, help="a new or empty folder")
    add("--set", dest="settings", action="append", default=[], metavar="KEY=VALUE", help=keys)

    compare = commands.add_parser("compare", help="set experiments' results side by side, with paired tests")
    compare.set_defaults(run=_compare)
    add = compare.add_argument
    add("workdirs", metavar="WORKDIR", type=Path, nargs="+", help="the first is what the others are tested against")
    add("--format", choices=["markdown", "latex", "tsv"], default="markdown", type=str.lower, help="default: markdown")
    add("--systems", type=listed, default=[], metavar='"audio av"', help="only these")

    given = parser.parse_args()
    run_command(lambda: given.run(given))


def _init(given: Namespace) -> None:
    from wordfuse.recipe import scaffold

    scaffold.init(given.folder, given.recipe)
    print(f"Run it with: {shlex.quote(str(given.folder.absolute() / 'run.sh'))}")


def _compare(given: Namespace) -> None:
    from wordfuse.scoring.compare import compare

    comparison = compare(given.workdirs, given.systems)
    for warning in comparison.warnings:
        print(f"warning: {warning}", file=sys.stderr)
    print(getattr(comparison, given.format)(), end="")


def _check_threshold(threshold: float | None) -> None:
    if threshold is not None and not 0 <= threshold <= 1:
        raise InputError(f"--threshold {threshold:g} is not possible: it is a probability, from 0 to 1.")


def _prepare_for_a_corpus(command: str, *packages: str) -> None:
    if missing := [name for name in packages if not find_spec(name)]:
        raise InputError(f"{command} needs more than the small install. Run: pip install {' '.join(missing)}")
    use_one_thread()


def _adapt(given: Namespace) -> None:
    _prepare_for_a_corpus("adapt", "kaldiio")
    from wordfuse.recognizer.adapt import adapt

    adapt(given.model_dir, given.corpus, given.out_dir, given.settings)


def _evaluate(given: Namespace) -> None:
    _check_threshold(given.threshold)
    _prepare_for_a_corpus("evaluate", "kaldiio", "pandas")
    from wordfuse.scoring.evaluate import evaluate

    evaluate(given.model_dir, given.corpus, given.threshold, given.settings, given.tsv, given.grammar)


def _recognize(given: Namespace) -> None:
    _check_threshold(given.threshold)
    if "-" in given.files and not (given.ctm and 4000 <= (given.rate or 0) <= 768_000 and 1 <= given.channels <= 64):
        raise InputError("standard input needs --ctm, and the samples' rate in Hz, as in: --ctm --rate 16000")
    use_one_thread()
    from wordfuse.recognizer.command import recognize

    recognize(given)
