"""The command line of a file in `steps/`: its stage in a work directory, or on any data dir."""

import sys
from pathlib import Path

from wordfuse.commandline import Parser, run_command
from wordfuse.errors import InputError
from wordfuse.jobs.sources import load_script
from wordfuse.plugins import blaming
from wordfuse.recipe.layout import STAGES, stage_of
from wordfuse.recipe.options import RunOptions, add_selection


def main(file: str) -> None:
    run_command(lambda: _main(Path(file).resolve()))


def _main(file: Path) -> None:
    if not (stage := stage_of(file.name)) or stage not in STAGES:
        raise InputError(f"{file.name} must begin with its stage's number, as in 03_audio_features.py.")
    script = load_script(file)
    in_workdir = Parser(description=script.__doc__)
    in_workdir.add_argument("--workdir", type=Path, required=True, metavar="DIR", help="of an earlier run.sh")
    in_workdir.add_argument("--job", metavar="NAME", help="run this one job again, in this process")
    add_selection(in_workdir)
    folders = getattr(script.Stage, "by_hand_folders", ())
    if not folders or any(argument.partition("=")[0] == "--workdir" for argument in sys.argv):
        given = in_workdir.parse_args()
        from wordfuse.recipe.driver import run  # after --help, which needs none of it

        selection = {"systems": given.systems, "only_folds": given.only_folds, "job": given.job}
        run(RunOptions(None, given.workdir.resolve(), [stage], given.nj, given.cmd, step=file, **selection))
        return
    parser = Parser(description=script.__doc__, epilog=f"In a work directory:\n  {in_workdir.format_usage()}")
    for folder in folders:
        parser.add_argument(folder.lower(), metavar=folder, type=Path)
    parser.add_argument("--config", type=Path, metavar="FILE", help="default: the settings of DATA_DIR's experiment")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE", help="change one setting")
    script.Stage.add_options(parser)
    given = parser.parse_args()
    from wordfuse.recipe.by_hand import run_step

    with blaming(file):
        run_step(stage, file, given)
