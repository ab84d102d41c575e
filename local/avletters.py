"""AVLetters (Matthews, Cootes, Bangham, Cox and Harvey 2002): mouth video, and MFCCs in place of sound."""

import re
import struct
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from wordfuse.arrays import Array
from wordfuse.corpus.archive import ArchiveWriter
from wordfuse.corpus.files import files_under
from wordfuse.corpus.matlab import read_matlab
from wordfuse.corpus.utterance import Clip, Fault, Utterance
from wordfuse.corpus.video import write_video
from wordfuse.errors import InputError

SOURCE = (
    "AVLetters comes from its authors at the University of East Anglia. Name the archive, or the folder that has "
    "Lips/<letter><take>_<speaker>-lips.mat and Audio/mfcc/Clean/<letter><take>_<speaker>.mfcc."
)
WIDTH, HEIGHT, FPS = 80, 60, 25


def prepare(corpus: Path, converted: Path) -> Iterator[Utterance | Fault]:
    sounds = {path.stem: path for path in files_under(corpus, "Clean", [".mfcc"])}
    films = {path.stem.removesuffix("-lips"): path for path in files_under(corpus, "Lips", [".mat"])}
    with ArchiveWriter(converted / "converted" / "mfcc.ark") as archive:
        for name in sorted(sounds | films):
            if not (match := re.fullmatch(r"([A-Z])(\d+)_(\w+)", name)):
                yield Fault(name, f"{(sounds | films)[name]} is not named <letter><take>_<speaker>")
                continue
            letter, take, speaker = match.groups()
            id_, video = f"{speaker}-{letter}-{take}", None
            try:
                if name not in sounds:
                    raise InputError(f"{films[name]} has no {name}.mfcc")
                features = archive.write(id_, _read_htk(sounds[name]))
                if name in films:
                    video = Clip(str(converted / "converted" / f"{id_}.mkv"))
                    write_video(Path(video.path), _read_frames(films[name]), FPS)
            except InputError as error:
                yield Fault(id_, str(error))
            else:
                yield Utterance(id_, speaker, letter, video=video, features=features)


def _read_htk(path: Path) -> Array:
    data = path.read_bytes()
    frames, _period, frame_bytes, _kind = struct.unpack(">IIHH", data[:12].ljust(12, b"\0"))
    if not frames or not frame_bytes or frame_bytes % 4 or len(data) < 12 + frames * frame_bytes:
        raise InputError(f"{path} is not a whole HTK feature file")
    return np.frombuffer(data, ">f4", frames * frame_bytes // 4, 12).reshape(frames, -1).astype(np.float32)


def _read_frames(path: Path) -> Array:
    columns = read_matlab(path).get("vid")
    if columns is None or columns.ndim != 2 or len(columns) != WIDTH * HEIGHT:
        raise InputError(f"{path} has no `vid` with a column of {WIDTH * HEIGHT} pixels for each frame")
    return columns.T.reshape(-1, WIDTH, HEIGHT).transpose(0, 2, 1).astype(np.uint8)
