#!/usr/bin/env python3
"""Stage 4: normalised mouth images of every utterance in a data dir's video.scp."""

from argparse import Namespace

from wordfuse.experiment import standalone
from wordfuse.experiment.step import Step


def alone(given: Namespace) -> None:
    description = standalone.settings(given).description(given.kind)
    standalone.make_features(given.data_dir, given.out_dir, description)


if __name__ == "__main__":
    step = Step(4, __doc__, "DATA_DIR", "OUT_DIR")
    step.alone.add_argument("--kind", choices=["lips", "mouth"], default="lips", help="default: %(default)s")
    step.takes_settings()
    step.main(alone)
