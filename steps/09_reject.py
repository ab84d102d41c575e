#!/usr/bin/env python3
"""Stage 9: choose thresholds on held-out speakers and words, and accept or reject each answer."""

from wordfuse.experiment.step import Step

if __name__ == "__main__":
    Step(9, __doc__).main()
