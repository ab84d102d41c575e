"""Your own corpus: a Kaldi data dir, a CSV or TSV list, or a folder with one subfolder for each word."""

from pathlib import Path

from wordfuse.corpus.layouts import find_utterances
from wordfuse.corpus.utterance import Fault, Utterance

SOURCE = "It takes a folder with a subfolder for each word, a CSV or TSV list of path and word, or a Kaldi data dir."


def prepare(corpus: Path, converted: Path) -> list[Utterance | Fault]:
    return find_utterances(corpus)
