"""What `steps/run_stages.sh RECIPE_DIR [OPTION]...` starts."""

import sys
from pathlib import Path

from wordfuse.commandline import run_command
from wordfuse.experiment.options import parse_run_options


def main() -> None:
    options = parse_run_options(Path(sys.argv[1]).resolve(), sys.argv[2:])
    from wordfuse.experiment.driver import run  # after --help, which needs none of it

    run(options)


if __name__ == "__main__":
    run_command(main)
