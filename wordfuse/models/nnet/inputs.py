"""What a network learns from: a data dir's features, another model's alignments of them, and their augmenter."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np

from wordfuse.arrays import Array
from wordfuse.corpus.archive import Features, read_entry
from wordfuse.corpus.datadir import read_data_dir, read_scp
from wordfuse.corpus.utterance import UNKNOWN
from wordfuse.errors import InputError
from wordfuse.features.augment import Augmenter, VectorAugmenter
from wordfuse.features.augment_audio import AudioAugmenter
from wordfuse.features.augment_lips import LipAugmenter
from wordfuse.features.description import Description, read_description
from wordfuse.features.fbank import Fbank
from wordfuse.features.settings import AugmentSettings
from wordfuse.models.nnet.egs import Example
from wordfuse.models.nnet.units import Units
from wordfuse.models.takes import read_takes
from wordfuse.simulate.noise import load_noise
from wordfuse.simulate.settings import TAIL_SECONDS, Stretch


def read_aligned(data: Path, aligner: Path, dry: bool, units: Units) -> tuple[dict[str, Example], list[Array]]:
    """What `aligner` aligned, and its features. With `dry`, it did so before a room added microphones and a tail."""
    alignments = read_scp(aligner / "ali.scp")
    heard = read_data_dir(data)
    if dry:
        alignments = {u.id: place for u in heard if (place := alignments.get(u.id.rpartition("-mic")[0]))}
    usable = [utterance for utterance in heard if utterance.features and utterance.id in alignments]
    if len(usable) < 2:
        raise InputError(f"{data} has fewer than two utterances that {aligner} aligned: too few to learn from.")
    usable.sort(key=lambda u: (u.speaker, u.word))  # so that other ids give the same network
    features = read_all(data, (utterance.id for utterance in usable))
    tail = round(1000 * TAIL_SECONDS / (read_description(data).frame_ms or 1)) if dry else 0
    examples = {
        u.id: units.example(u.word, read_entry(alignments[u.id]), len(frames), tail)
        for u, frames in zip(usable, features, strict=True)
    }
    return examples, features


def read_talk(audio: Path, features: Path) -> tuple[list[Example], list[Array]]:
    """Other speech, and its features."""
    takes, stored = read_takes([(audio, features)])
    pairs = [(take.spoken(len(frames)), frames) for take, frames in zip(takes, stored, strict=True)]
    spoken = [(inside, frames) for inside, frames in pairs if inside.any()]
    return [Example(UNKNOWN, np.where(inside, 0.5, -1)) for inside, _ in spoken], [frames for _, frames in spoken]


def read_all(data: Path, ids: Iterable[str]) -> list[Array]:
    """All are held in memory, so wide features are held in no more bits than they were stored with."""
    features = Features(read_scp(data / "feats.scp"))
    held = {"mouth": np.uint8, "whisper": np.float16}.get(read_description(data).kind, np.float32)
    return [features[id_].astype(held) for id_ in ids]


def choose_augmenter(
    description: Description,
    copies: Sequence[Sequence[Array]],
    noises: Mapping[str, tuple[Path | None, Stretch]],
    settings: AugmentSettings,
    seed: int,
    stride: int = 1,
) -> Augmenter:
    """The first copy is clean. Log mel energies are mixed with `noises`; other features of sound need noisy copies."""
    if description.kind == "fbank":
        assert description.fbank
        assert description.rate
        fbank = Fbank(description.fbank, description.rate)
        sounds = [load_noise(name, file, fbank.rate, stretch).samples for name, (file, stretch) in noises.items()]
        return AudioAugmenter(copies[0], fbank, sounds, settings, np.random.default_rng(seed))
    return (
        LipAugmenter(copies[0], settings, stride) if description.kind == "mouth" else VectorAugmenter(copies, settings)
    )
