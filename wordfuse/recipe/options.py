"""The command line of `run.sh`. Nothing heavy is imported here, so that `--help` answers at once."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from wordfuse.commandline import Parser
from wordfuse.errors import InputError
from wordfuse.recipe.layout import STAGES, Steps

SLURM_TASKS = 100


@dataclass(frozen=True)
class RunOptions:
    recipe: Path | None  # None for the one that the work directory remembers
    workdir: Path
    stages: Sequence[int]
    nj: int | None
    cmd: str = "run"
    config: str | None = None
    corpus: str | None = None
    noise_dir: str | None = None
    talk_dir: str | None = None
    rir_dir: str | None = None
    assignments: Sequence[str] = ()
    unset: Sequence[str] = ()
    systems: Sequence[str] = ()
    only_folds: Sequence[str] = ()
    dry_run: bool = False
    job: str | None = None
    steps: Steps | None = None  # None for those that the work directory remembers, without commands
    step: Path | None = None  # the file that was run, if it was one stage's

    @property
    def at_once(self) -> int:
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
        return self.nj or (SLURM_TASKS if self.cmd == "slurm" else cores)


def listed(text: str) -> list[str]:
    return text.replace(",", " ").split()


def add_selection(parser: Parser) -> None:
    """The options that `run.sh` shares with each stage's own script."""
    add = parser.add_argument
    add("--nj", type=int, metavar="N", help=f"jobs at once (default: the cores at hand; {SLURM_TASKS} on Slurm)")
    add("--cmd", choices=["run", "slurm"], default="run", help="where jobs run (default: run, on this machine)")
    add("--systems", type=listed, default=[], metavar='"audio av"', help="build only these, and what they need")
    add("--only-folds", type=listed, default=[], metavar='"1 all"', help="build only these folds")


def parse_run_options(recipe: Path, arguments: Sequence[str], steps: Steps | None = None) -> RunOptions:
    files = {number: f"{file.parent.name}/{file.name}" for number, file in steps.files.items()} if steps else {}
    parser = Parser(
        prog="run.sh",
        description=f"Run the recipe {recipe.name}. A rerun redoes only what is missing or out of date.",
        epilog="stages:\n" + "\n".join(f"  {n:2}  {title:22}{files.get(n, '')}" for n, title in STAGES.items()),
    )
    add = parser.add_argument
    add("--stage", type=int, default=min(STAGES), metavar="N", help="begin with this stage")
    add("--stop-stage", type=int, default=max(STAGES), metavar="N", help="end with this stage")
    add("--skip-stages", type=listed, default=[], metavar='"2 5"', help="leave these stages out")
    add_selection(parser)
    add("--config", metavar="FILE", help="a YAML file laid over conf/experiment.yaml (remembered)")
    add("--set", dest="assignments", action="append", default=[], metavar="KEY=VALUE", help="one setting (remembered)")
    add("--unset", action="append", default=[], metavar="KEY", help="forget a remembered --set")
    add("--corpus", metavar="DIR", help="the corpus: a folder, or its zip or tar file (remembered)")
    add("--grammar", metavar="FILE", help="what may be said (remembered; default: a bigram of the transcripts)")
    add("--noise-dir", metavar="DIR", help="a folder of noises (remembered; default: download NOISEX-92)")
    add("--talk-dir", metavar="DIR", help="ordinary speech, to learn to ignore (remembered; default: a download)")
    add("--rir-dir", metavar="DIR", help="measured impulse responses, in place of the simulated room (remembered)")
    add("--workdir", type=Path, default=recipe / "work", metavar="DIR", help="default: work/ beside run.sh")
    add("--dry-run", action="store_true", help="print what would be redone and why, and do nothing")
    given = parser.parse_args(arguments)

    # Kaldi's recipes begin at 0, and ESPnet's end at 10000.
    if not 0 <= given.stage <= min(given.stop_stage, max(STAGES)):
        raise InputError(f"no stage lies from --stage {given.stage} to --stop-stage {given.stop_stage}: see --help.")
    if unknown := [stage for stage in given.skip_stages if stage not in map(str, STAGES)]:
        raise InputError(f"--skip-stages: there is no stage {unknown[0]}. They run from 1 to {max(STAGES)}.")
    stages = [n for n in STAGES if given.stage <= n <= given.stop_stage and str(n) not in given.skip_stages]
    if (grammar := vars(given).pop("grammar")) is not None:
        given.assignments.append(f"grammar={grammar}")
    chosen = {name: value for name, value in vars(given).items() if not name.endswith(("stage", "stages", "workdir"))}
    return RunOptions(recipe, given.workdir.expanduser().resolve(), stages, steps=steps, **chosen)
