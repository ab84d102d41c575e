"""Where the recipes, steps and importers are: at the top of a checkout, or inside an installed package."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from wordfuse.errors import InputError

PACKAGE = Path(__file__).resolve().parent.parent
ROOT = PACKAGE / "share" if (PACKAGE / "share").is_dir() else PACKAGE.parent

STAGES = {
    1: "prepare data",
    2: "add noise and rooms",
    3: "audio features",
    4: "lip images",
    5: "train HMMs",
    6: "train networks",
    7: "decode",
    8: "fuse",
    9: "reject",
    10: "report",
    11: "export",
}


@dataclass(frozen=True)
class Steps:
    """A recipe's list of stages."""

    names: Sequence[str]  # of the stages' files, as they are listed
    files: Mapping[int, Path]
    commands: Mapping[int, list[str]]  # to run after each

    @classmethod
    def listed(cls, recipe: Path, entries: Sequence[str]) -> Self:
        """A file's name is looked for in the recipe's `local/`, and then in `steps/`. Any other entry is a command."""
        files: dict[int, Path] = {}
        commands: dict[int, list[str]] = {}
        for entry in entries:
            if (stage := stage_of(entry)) is None:
                commands.setdefault(len(files), []).append(entry)
                continue
            places = (folder / entry for folder in (recipe / "local", recipe, ROOT / "steps", ROOT))
            if not (file := next(filter(Path.is_file, places), None)):
                raise InputError(f"the stage {entry} is neither in {recipe / 'local'} nor in steps/.")
            if stage != len(files) + 1:
                raise InputError(f"{entry} is listed where stage {len(files) + 1} belongs. Keep one file for each.")
            files[stage] = file.resolve()
        if len(files) != len(STAGES) or 0 in commands:
            raise InputError(
                f"the list of stages must begin with stage 1, and have all {len(STAGES)}. Put an earlier command above "
                "the list, and leave a stage out with --skip-stages."
            )
        return cls(list(filter(stage_of, entries)), files, commands)

    def files_with(self, step: Path) -> Mapping[int, Path]:
        """The file that the user ran takes the place of the recipe's."""
        stage = int(step.name[:2])
        if self.files[stage] not in (step, ROOT / "steps" / step.name):
            print(f"this runs {step}, and not the recipe's {self.files[stage]}")
        return {**self.files, stage: step}


def stage_of(name: str) -> int | None:
    match = re.fullmatch(r"(?:\S*/)?(\d\d)_[^\s/]+\.py", name)
    return int(match[1]) if match else None


def shared_steps() -> list[str]:
    return sorted(path.name for path in (ROOT / "steps").glob("[0-9][0-9]_*.py"))


def recipes() -> list[str]:
    return sorted(script.parent.name for script in (ROOT / "egs").glob("*/run.sh"))
