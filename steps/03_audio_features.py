#!/usr/bin/env python3
"""Stage 3: MFCCs of every utterance of a data dir, in a Kaldi archive."""

from argparse import Namespace

from wordfuse.experiment import standalone
from wordfuse.experiment.step import Step


def alone(given: Namespace) -> None:
    standalone.audio_features(given.data_dir, given.out_dir, standalone.settings(given.config, given.set))


if __name__ == "__main__":
    step = Step(3, __doc__, "DATA_DIR", "OUT_DIR")
    step.takes_settings()
    step.main(alone)
