"""The digit of each GRID sentence (Cooke, Barker, Cunningham and Shao 2006, CC BY 4.0)."""

from collections.abc import Iterator
from pathlib import Path

from wordfuse.corpus.files import by_folder, find_files, find_recordings, has_picture
from wordfuse.corpus.utterance import Clip, Fault, Utterance
from wordfuse.errors import InputError
from wordfuse.textfiles import keyed_lines

SOURCE = (
    "Get GRID from https://zenodo.org/records/3625687: unpack alignments.zip and any of s1.zip to s34.zip into one "
    "folder, so that it has s1/<sentence>.mpg and alignments/s1/<sentence>.align."
)
DIGITS = {"zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"}
TICKS = 25000  # per second, in the alignments
MARGIN = 0.04  # seconds on each side: the lips move before the sound, and a digit is only about seven frames


def prepare(corpus: Path, converted: Path) -> Iterator[Utterance | Fault]:
    alignments = [{path.stem: path for path in paths} for paths in by_folder(find_files(corpus, [".align"])).values()]
    # GRID's sound is also published apart, as WAV files of the same sentences.
    for folder, videos in by_folder(filter(has_picture, find_recordings(corpus)[0])).items():
        # Some of the publisher's alignment folders carry another speaker's number, so the sentences decide.
        sentences = {video.stem for video in videos}
        aligned = max(
            alignments,
            key=lambda paths: (len(sentences & paths.keys()), next(iter(paths.values())).parent.name == folder.name),
            default={},
        )
        # Speakers share a few sentences by chance; another speaker's times for those would be wrong.
        if len(sentences & aligned.keys()) < min(len(sentences), len(aligned)) / 2:
            aligned = {}
        for video in videos:
            id_ = f"{folder.name}-{video.stem}"
            try:
                if video.stem not in aligned:
                    raise InputError(f"{video} has no alignment {video.stem}.align")
                word, start, end = _digit(aligned[video.stem])
            except InputError as error:
                yield Fault(id_, str(error))
            else:
                clip = Clip(str(video), round(max(start - MARGIN, 0), 5), round(end + MARGIN, 5))
                yield Utterance(id_, folder.name, word, audio=clip, video=clip)


def _digit(alignment: Path) -> tuple[str, float, float]:
    for number, start, rest in keyed_lines(alignment):
        match rest.split():
            case [end, word] if start.isdecimal() and end.isdecimal():
                if word in DIGITS and int(end) > int(start):
                    return word, int(start) / TICKS, int(end) / TICKS
            case _:
                raise InputError(f"{alignment}:{number} is not `start end word`")
    raise InputError(f"{alignment} has no digit")
