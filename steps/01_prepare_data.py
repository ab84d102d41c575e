#!/usr/bin/env python3
"""Stage 1: import the corpus into data/clean, opening and checking every recording."""

from wordfuse.experiment.step import Step

if __name__ == "__main__":
    Step(1, __doc__).main()
