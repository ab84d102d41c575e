#!/usr/bin/env python3
"""Stage 10: write results/, with its tables, figures and RESULTS.md."""

from wordfuse.experiment.step import Step

if __name__ == "__main__":
    Step(10, __doc__).main()
