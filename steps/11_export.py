#!/usr/bin/env python3
"""Stage 11: export the best system, trained on all the data, with its fusion and threshold."""

from wordfuse.experiment.step import Step

if __name__ == "__main__":
    Step(11, __doc__).main()
