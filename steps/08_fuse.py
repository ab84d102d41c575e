#!/usr/bin/env python3
"""Stage 8: learn how to fuse the streams from held-out scores, and fuse the score tables."""

from wordfuse.experiment.step import Step

if __name__ == "__main__":
    Step(8, __doc__).main()
