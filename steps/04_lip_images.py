#!/usr/bin/env python3
"""Stage 4: normalised mouth images of every utterance in a data dir's video.scp."""

from argparse import Namespace

from wordfuse.experiment import standalone
from wordfuse.experiment.step import Step


def alone(given: Namespace) -> None:
    standalone.lip_images(given.data_dir, given.out_dir, standalone.settings(given.config, given.set))


if __name__ == "__main__":
    step = Step(4, __doc__, "DATA_DIR", "OUT_DIR")
    step.takes_settings()
    step.main(alone)
