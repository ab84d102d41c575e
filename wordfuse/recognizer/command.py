"""`wordfuse recognize`."""

import json
import sys
from argparse import Namespace
from io import BufferedReader, TextIOWrapper
from pathlib import Path
from typing import cast

from wordfuse.corpus.utterance import UNKNOWN
from wordfuse.errors import InputError, describe
from wordfuse.media.streaming import file_blocks, raw_blocks
from wordfuse.recognizer.recognizer import Recognizer
from wordfuse.recognizer.result import Result, Word
from wordfuse.recognizer.spotter import spot
from wordfuse.textfiles import token


def recognize(given: Namespace) -> None:
    """A file that cannot be used is reported, and the others still get their answers."""
    recognizer, failed = Recognizer.load(given.model_dir, given.grammar), False
    cast(TextIOWrapper, sys.stdout).reconfigure(errors="surrogateescape")  # file names need not be UTF-8
    threshold = -1 if given.no_reject else given.threshold
    for name in given.files:
        try:
            if given.ctm:
                _print_ctm(recognizer, name, given, threshold)
            else:
                result = recognizer.recognize(name, threshold=threshold)
                print(
                    _as_json(name, result) if given.json else f"{name}\t{result.word}\t{result.confidence:.3f}",
                    flush=True,
                )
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
        lines = (
            f"{token(name)} 1 {w.start:.2f} {w.end - w.start:.2f} {w.word} {w.confidence:.3f}" for w in found.words
        )
        print(_as_json(name, found) if given.json else "\n".join(lines), flush=True)


def _as_json(name: str, result: Result) -> str:
    def measured(part: Result | Word) -> dict[str, float]:
        return {"confidence": round(part.confidence, 4), "start": round(part.start, 3), "end": round(part.end, 3)}

    said = {"file": name, "text": result.best if result.words else "", "accepted": result.word != UNKNOWN}
    words = [{"word": word.word, **measured(word)} for word in result.words]
    meaning = {"intent": result.intent, "slots": result.slots}
    return json.dumps({**said, **measured(result), "words": words, **meaning}, ensure_ascii=False)
