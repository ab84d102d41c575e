"""Stage 3: bring a Whisper model into Hugging Face's cache, where jobs without a network find it."""

from wordfuse.experiment.output import Output
from wordfuse.features.whisper import load


def run(out: Output, model: str) -> None:
    load(model)
