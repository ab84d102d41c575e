"""Stage 6: train neural emissions on another model's alignments."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from wordfuse.arrays import Array
from wordfuse.corpus.archive import Features, read_entry
from wordfuse.corpus.datadir import read_data_dir, read_scp
from wordfuse.errors import InputError
from wordfuse.experiment.output import Output
from wordfuse.features.augment import Augmenter, VectorAugmenter
from wordfuse.features.augment_audio import AudioAugmenter
from wordfuse.features.augment_lips import LipAugmenter
from wordfuse.features.description import Description, read_description
from wordfuse.features.fbank import Fbank
from wordfuse.features.settings import AugmentSettings
from wordfuse.models.hmm import Hmm
from wordfuse.models.lessons import Example, Lessons, progress_along
from wordfuse.models.model import Model
from wordfuse.models.network_training import as_emissions, train_network
from wordfuse.models.settings import NetworkSettings
from wordfuse.simulate.noise import load_noise
from wordfuse.simulate.settings import TAIL_SECONDS, Stretch
from wordfuse.textfiles import write_tsv


def run(
    out: Output,
    data: Path,
    aligner: Path,
    network: NetworkSettings,
    augment: AugmentSettings,
    noises: Mapping[str, Stretch],
    noise_files: Mapping[str, Path | None],
    copies: Sequence[Path] = (),
    dry: bool = False,
    device: str = "auto",
) -> None:
    """It trains on the utterances that `aligner` aligned. `copies` are data dirs of them in noise.

    With `dry`, it aligned them before a room gave each several microphones and a tail.
    """
    chains, alignments = Model.load(aligner).hmm.chains, read_scp(aligner / "ali.scp")
    heard = read_data_dir(data)
    if dry:
        alignments = {u.id: place for u in heard if (place := alignments.get(u.id.rpartition("-mic")[0]))}
    usable = [utterance for utterance in heard if utterance.features and utterance.id in alignments]
    if len(usable) < 2:
        raise InputError(f"{data} has fewer than two utterances that {aligner} aligned, so there is nothing to learn.")
    usable.sort(key=lambda utterance: (utterance.speaker, utterance.word))  # so that other ids give the same network
    description, ids = read_description(data), [utterance.id for utterance in usable]
    clean = _read(data, ids, description)
    tail = round(1000 * TAIL_SECONDS / (description.frame_ms or 1)) * dry
    examples = [
        Example(u.word, progress_along(read_entry(alignments[u.id]), chains.words[u.word], len(frames), tail))
        for u, frames in zip(usable, clean, strict=True)
    ]
    wordless = augment.wordless if description.fbank else 0
    lessons, dim = Lessons(examples, network, augment, description.frame_ms, wordless), clean[0].shape[1]

    augmenter: Augmenter
    if description.fbank and description.rate:
        fbank = Fbank(description.fbank, description.rate)
        sounds = [load_noise(name, noise_files[name], fbank.rate, part).samples for name, part in noises.items()]
        augmenter = AudioAugmenter(clean, fbank, sounds, augment, np.random.default_rng(network.seed))
    elif description.kind == "mouth":
        augmenter = LipAugmenter(clean, augment)
    else:
        augmenter = VectorAugmenter([clean, *(_read(copy, ids, description) for copy in copies)], augment)

    losses = []

    def report(step: int, loss: float) -> None:
        print(f"step {step} of {lessons.steps}: loss {loss:.3f} a frame", flush=True)
        losses.append((step, f"{loss:.4f}"))

    trained = train_network(description.kind, dim, lessons, augmenter, network, report, device)
    Model(description, dim, None, Hmm(lessons.chains, as_emissions(trained, lessons, clean))).save(out.folder)
    write_tsv(out.folder / "loss.tsv", ["step", "loss_per_frame"], losses)


def _read(data: Path, ids: Sequence[str], description: Description) -> list[Array]:
    """All are held in memory, so wide features are held in no more bits than they were stored with."""
    features = Features(read_scp(data / "feats.scp"))
    held = {"mouth": np.uint8, "whisper": np.float16}.get(description.kind, np.float32)
    return [features[id_].astype(held) for id_ in ids]
