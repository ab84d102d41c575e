#!/usr/bin/env python3
"""Stage 5: train an HMM of each word. A data dir without features gets them made first."""

from argparse import Namespace

from wordfuse.experiment import standalone
from wordfuse.experiment.step import Step


def alone(given: Namespace) -> None:
    standalone.train_hmms(given.data_dir, given.out_dir, given.system, standalone.settings(given))


if __name__ == "__main__":
    step = Step(5, __doc__, "DATA_DIR", "OUT_DIR")
    step.alone.add_argument(
        "--system", metavar="NAME", help="audio, phones or lips (default: as the features are, or audio)"
    )
    step.takes_settings()
    step.main(alone)
