#!/usr/bin/env python3
"""Stage 7: score every word for every utterance. A data dir without features gets the model's made first."""

from pathlib import Path

from wordfuse.experiment import standalone
from wordfuse.experiment.step import Step

if __name__ == "__main__":
    step = Step(7, __doc__, "DATA_DIR", "MODEL_DIR", "OUT_DIR")
    step.alone.add_argument("--transform", type=Path, metavar="FILE", help="your own, if the model was trained with it")
    step.main(lambda given: standalone.decode(given.data_dir, given.model_dir, given.out_dir, given.transform))
