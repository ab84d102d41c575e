"""What a recipe's list of stages ends in: `python -m wordfuse.recipe RECIPE_DIR STAGE... -- [OPTION]...`."""

import sys
from pathlib import Path

from wordfuse.commandline import run_command
from wordfuse.recipe.layout import Steps
from wordfuse.recipe.options import parse_run_options


def main() -> None:
    recipe, end = Path(sys.argv[1]).resolve(), sys.argv.index("--")
    options = parse_run_options(recipe, sys.argv[end + 1 :], Steps.listed(recipe, sys.argv[2:end]))
    from wordfuse.recipe.driver import run  # after --help, which needs none of it

    run(options)


if __name__ == "__main__":
    run_command(main)
