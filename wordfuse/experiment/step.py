"""The command line of the scripts in `steps/`."""

import argparse
import sys
from collections.abc import Callable
from pathlib import Path

from wordfuse.commandline import Parser, run_command
from wordfuse.experiment.options import RunOptions, add_selection


class Step:
    """A stage's script: it runs the stage in a work directory or, if it has `alone`, on any data dir."""

    def __init__(self, stage: int, description: str | None, *folders: str) -> None:
        self.stage = stage
        self._in_workdir = Parser(description=description)
        self._in_workdir.add_argument("--workdir", type=Path, required=True, metavar="DIR", help="of an earlier run.sh")
        self._in_workdir.add_argument("--job", metavar="NAME", help="run this one job again, in this process")
        add_selection(self._in_workdir)
        self.alone = Parser(
            description=description, epilog=f"In a work directory:\n  {self._in_workdir.format_usage()}"
        )
        for folder in folders:
            self.alone.add_argument(folder.lower(), metavar=folder, type=Path)

    def takes_settings(self) -> None:
        self.alone.add_argument("--config", type=Path, metavar="FILE", help="a YAML file of settings")
        self.alone.add_argument("--set", action="append", default=[], metavar="KEY=VALUE", help="change one setting")

    def main(self, alone: Callable[[argparse.Namespace], None] | None = None) -> None:
        if alone and not any(argument.partition("=")[0] == "--workdir" for argument in sys.argv):
            run_command(lambda: alone(self.alone.parse_args()))
            return
        given = self._in_workdir.parse_args()
        from wordfuse.experiment.driver import run  # a step alone does without it

        selection = {"systems": given.systems, "only_folds": given.only_folds, "job": given.job}
        run_command(
            lambda: run(RunOptions(None, given.workdir.resolve(), [self.stage], given.nj, given.cmd, **selection))
        )
