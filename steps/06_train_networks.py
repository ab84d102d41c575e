#!/usr/bin/env python3
"""Stage 6: train neural emissions. MODEL_DIR is what stage 5 made of the same utterances."""

from argparse import Namespace
from pathlib import Path

from wordfuse.experiment import standalone
from wordfuse.experiment.step import Step


def alone(given: Namespace) -> None:
    settings = standalone.settings(given)
    standalone.train_network(given.data_dir, given.model_dir, given.out_dir, given.system, given.noise_dir, settings)


if __name__ == "__main__":
    step = Step(6, __doc__, "DATA_DIR", "MODEL_DIR", "OUT_DIR")
    step.alone.add_argument("--system", default="audio_robust", metavar="NAME", help="default: %(default)s")
    step.alone.add_argument("--noise-dir", type=Path, metavar="DIR", help="without it, all noise is generated")
    step.takes_settings()
    step.main(alone)
