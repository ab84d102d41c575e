#!/usr/bin/env python3
"""Stage 3: features of every utterance of a data dir, in a Kaldi archive."""

from argparse import Namespace

from wordfuse.experiment import standalone
from wordfuse.experiment.step import Step


def alone(given: Namespace) -> None:
    description = standalone.settings(given).description(given.kind)
    standalone.make_features(given.data_dir, given.out_dir, description)


if __name__ == "__main__":
    step = Step(3, __doc__, "DATA_DIR", "OUT_DIR")
    step.alone.add_argument("--kind", choices=["mfcc", "fbank", "whisper"], default="mfcc", help="default: %(default)s")
    step.takes_settings()
    step.main(alone)
