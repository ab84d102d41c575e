"""Where the recipes, scripts and importers are: at the top of a checkout, or inside an installed package."""

from pathlib import Path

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


def stage_script(stage: int) -> Path:
    return next((ROOT / "steps").glob(f"{stage:02}_*.py"))


def recipes() -> list[str]:
    return sorted(script.parent.name for script in (ROOT / "egs").glob("*/run.sh"))
