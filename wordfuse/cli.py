"""The `wordfuse` command."""

import shlex
from pathlib import Path

from wordfuse import __version__
from wordfuse.commandline import Parser, run_command
from wordfuse.experiment.layout import recipes


def main() -> None:
    run_command(_main)


def _main() -> None:
    parser = Parser(prog="wordfuse", description="Recognise a fixed vocabulary of spoken words in noise.")
    parser.add_argument("--version", action="version", version=f"wordfuse {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    init = commands.add_parser("init", help="make a runnable copy of a recipe")
    init.add_argument("folder", metavar="DIR", type=Path, help="a new or empty folder")
    init.add_argument(
        "--from", dest="recipe", default="demo", metavar="RECIPE", help=f"{', '.join(recipes())} (default: demo)"
    )
    given = parser.parse_args()

    from wordfuse.experiment import scaffold  # after --help, which needs none of it

    scaffold.init(given.folder, given.recipe)
    print(f"Run it with: {shlex.quote(str(given.folder.absolute() / 'run.sh'))}")
