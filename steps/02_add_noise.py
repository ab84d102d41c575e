#!/usr/bin/env python3
"""Stage 2: add a noise to every utterance of a data dir."""

from argparse import Namespace
from pathlib import Path

from wordfuse.experiment import standalone
from wordfuse.experiment.step import Step


def alone(given: Namespace) -> None:
    settings = standalone.settings(given, f"noise.snrs={given.snr}")
    standalone.add_noise(given.data_dir, given.out_dir, given.noise, given.noise_dir, settings)


if __name__ == "__main__":
    step = Step(2, __doc__, "DATA_DIR", "OUT_DIR")
    step.alone.add_argument("--noise", required=True, metavar="NAME", help="a file in --noise-dir, without its suffix")
    step.alone.add_argument("--noise-dir", type=Path, metavar="DIR", help="not needed for synthetic_hiss and its kin")
    step.alone.add_argument("--snr", required=True, type=float, metavar="DB")
    step.takes_settings()
    step.main(alone)
