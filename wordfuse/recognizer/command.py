"""`wordfuse recognize`."""

import sys
from argparse import Namespace
from io import BufferedReader, TextIOWrapper
from pathlib import Path
from typing import cast

from wordfuse.errors import InputError, describe
from wordfuse.media.streaming import file_blocks, raw_blocks
from wordfuse.recognizer.recognizer import Recognizer
from wordfuse.recognizer.spotter import spot
from wordfuse.textfiles import token


def recognize(given: Namespace) -> None:
    """A file that cannot be used is reported, and the others still get their answers."""
    recognizer, failed = Recognizer.load(given.model_dir), False
    cast(TextIOWrapper, sys.stdout).reconfigure(errors="surrogateescape")  # file names need not be UTF-8
    threshold = -1 if given.no_reject else given.threshold
    for name in given.files:
        try:
            if given.ctm:
                _print_ctm(recognizer, name, given, threshold)
            else:
                result = recognizer.recognize(name, threshold=threshold)
                print(f"{name}\t{result.word}\t{result.confidence:.3f}", flush=True)
        except BrokenPipeError:
            raise
        except (InputError, OSError) as error:
            print(f"error: {describe(error)}", file=sys.stderr)
            failed = True
    if failed:
        sys.exit(1)


def _print_ctm(recognizer: Recognizer, name: str, given: Namespace, threshold: float | None) -> None:
    if name == "-":
        blocks, rate = raw_blocks(cast(BufferedReader, sys.stdin.buffer), given.channels), given.rate
    else:
        blocks, rate = file_blocks(Path(name))
    for found in spot(recognizer, blocks, rate, threshold):
        times = f"{found.start:.2f} {found.end - found.start:.2f}"
        print(f"{token(name)} 1 {times} {found.word} {found.confidence:.3f}", flush=True)
