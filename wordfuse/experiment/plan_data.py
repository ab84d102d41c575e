"""What stages 1 to 4 ask for: data dirs and features, which serve every split."""

import os
import zlib
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

from wordfuse.corpus.datadir import read_data_dir
from wordfuse.corpus.files import find_files
from wordfuse.corpus.utterance import Utterance
from wordfuse.digests import digest, file_digest
from wordfuse.errors import InputError
from wordfuse.experiment.conditions import CLEAN, Condition, find_noise
from wordfuse.experiment.job import Job
from wordfuse.experiment.request import Request
from wordfuse.experiment.sources import module_file
from wordfuse.features.settings import VISUAL, Kind
from wordfuse.simulate.settings import SYNTHETIC
from wordfuse.textfiles import read_keyed

VIDEOS_PER_JOB = 100


def plan_origin(request: Request) -> Job | None:
    """The job that brings the corpus into the work directory, unless --corpus names a folder."""
    corpus, name, url = request.corpus, request.experiment.corpus.importer, request.experiment.corpus.url
    if corpus is None and url:
        return Job(1, f"downloads/{name}", "fetch_corpus", {"url": url}, sources=None, editable=True)
    if corpus is None:
        importer = request.importer
        return Job(1, f"corpus/{name}", "generate_corpus", unstamped={"importer": importer}, sources=(importer,))
    if corpus.is_file():
        contents, archive = _listing(corpus.parent, [corpus]), {"archive": corpus}
        return Job(
            1, f"corpus/{name}", "unpack_corpus", unstamped=archive, contents=contents, sources=None, editable=True
        )
    return None


def plan_prepare(request: Request, workdir: Path, origin: Job | None) -> Job:
    """The job that makes `data/clean`. Its key holds once `origin` has run."""
    experiment, folder = request.experiment, origin.folder if origin else request.corpus
    assert folder is not None
    own_files = [file_digest(path) if path else "" for path in (experiment.corrections, experiment.folds.file)]
    corpus = workdir / folder
    return Job(
        1,
        "data/clean",
        "prepare",
        {"corpus": folder, "rate": experiment.corpus.rate, "folds": experiment.folds.model_copy(update={"file": ""})},
        (origin,) if origin else (),
        unstamped={"importer": request.importer, "corrections": experiment.corrections, "folds": experiment.folds},
        contents=digest([own_files, _listing(corpus, find_files(corpus)) if corpus.is_dir() else ""]),
        sources=(request.importer,),
        passes_on="nothing",
    )


def _listing(folder: Path, files: Iterable[Path]) -> str:
    """Changes when a file is added, removed or written. Stage 1 then finds out which recordings really differ."""

    def state(path: Path) -> tuple[int, int, int] | None:
        try:
            status = os.stat(path)
        except OSError:
            return None
        # Copying with -p or unpacking an archive keeps the modification time, but not the change time.
        return status.st_size, status.st_mtime_ns, status.st_ctime_ns

    return digest([(str(path).removeprefix(str(folder)), state(path)) for path in files])


class NoiseSource(NamedTuple):
    path: Path | None  # None for a generated noise
    digest: str
    download: tuple[Job, ...]


class DataPlan:
    """Each method returns the job that makes a thing, and the same job when asked again."""

    def __init__(self, request: Request, workdir: Path, prepared: Job) -> None:
        self._request, self._experiment, self.prepared = request, request.experiment, prepared
        self.utterances = read_data_dir(workdir / prepared.name)
        self._hashes = {id_: line.split() for id_, line in read_keyed(workdir / prepared.name / "utt2hash").items()}
        self.has_waveforms = any(utterance.audio for utterance in self.utterances)
        self.filmed = [utterance for utterance in self.utterances if utterance.video]
        self._all_audio = self.digest(self.utterances, "mfcc", labels=True)
        self.noise, self.mixed = cache(self._noise), cache(self._mixed)
        self.features, self.lip_pictures = cache(self._features), cache(self._lip_pictures)

    def digest(self, utterances: Sequence[Utterance], kind: Kind | None = None, labels: bool = False) -> str:
        """Of these utterances' ids, their recordings behind a kind of feature, and their words and speakers."""
        columns: list[object] = [[utterance.id for utterance in utterances]]
        if kind:
            columns.append([self._hashes[utterance.id][kind in VISUAL] for utterance in utterances])
        if labels:
            columns.append([(utterance.word, utterance.speaker) for utterance in utterances])
        return digest(columns)

    def check_stream(self, name: str, kind: Kind) -> None:
        if kind in VISUAL and not self.filmed:
            raise InputError(f"the system {name} needs video, and this corpus has none. Leave it out of `systems`.")
        if kind not in VISUAL and not any(utterance.audio or utterance.features for utterance in self.utterances):
            raise InputError(f"the system {name} needs audio, and this corpus has none. Leave it out of `systems`.")
        if kind == "whisper" and not self.has_waveforms:
            raise InputError(f"the system {name} needs waveforms, and this corpus has only features.")

    def _noise(self, name: str) -> NoiseSource:
        if path := find_noise(name, self._request.noise_dir):
            return NoiseSource(path, file_digest(path), ())
        if name in SYNTHETIC:
            return NoiseSource(None, "", ())
        url = f"{self._experiment.noise.url.rstrip('/')}/{name}.mat"
        job = Job(2, f"downloads/noisex92/{name}", "fetch_noise", {"url": url, "name": name}, sources=None)
        return NoiseSource(job.folder / f"{name}.mat", "", (job,))

    def _mixed(self, condition: Condition) -> Job:
        if condition == CLEAN:
            return self.prepared
        path, contents, download = self.noise(condition.noise)
        arguments = {"data": self.prepared.folder, "name": condition.noise, "snr": condition.snr}
        arguments |= {"stretch": condition.stretch, "rate": self._experiment.corpus.rate}
        arguments |= {"measure": self._experiment.noise.speech_power, "seed": self._experiment.noise.seed}
        inputs = self.prepared, *download
        name = f"data/{condition.name}"
        return Job(2, name, "mix", arguments, inputs, {"path": path}, contents, self._all_audio, passes_on="method")

    def _features(self, kind: Kind, condition: Condition) -> tuple[Job, ...]:
        """The job whose folder has the `feats.scp`, and then any whose archives that points into."""
        if kind in VISUAL:
            return self._lip_images(kind)
        if not self.has_waveforms:
            return (self.prepared,)
        data, description = self.mixed(condition), self._experiment.description(kind)
        model = Path(description.whisper.model) if description.whisper else None
        job = Job(
            3,
            f"feats/{kind}/{condition.name}",
            "audio_features",
            {"data": data.folder, "description": description},
            (data,),
            contents=_listing(model, find_files(model)) if model and model.is_absolute() and model.is_dir() else "",
            utterances=self._all_audio,
            sources=(module_file(description.module),),
            passes_on="method",
        )
        return (job,)

    def _lip_images(self, kind: Kind) -> tuple[Job, ...]:
        # By hash and in powers of two, so that a new recording seldom moves the others to another job.
        count = 1 << ((len(self.filmed) - 1) // VIDEOS_PER_JOB).bit_length()
        shards: dict[int, list[Utterance]] = {}
        for utterance in self.filmed:
            shards.setdefault(1 + zlib.crc32(utterance.id.encode()) % count, []).append(utterance)
        description = self._experiment.description(kind)
        arguments = {"data": self.prepared.folder, "description": description}
        parts = [
            Job(
                4,
                f"feats/{kind}/part{number}",
                "lip_images",
                arguments,
                (self.prepared,),
                unstamped={"ids": [utterance.id for utterance in shard]},
                utterances=self.digest(shard, kind),
                sources=(module_file(description.module),),
                passes_on="method",
            )
            for number, shard in sorted(shards.items())
        ]
        joined = Job(
            4,
            f"feats/{kind}/clean",
            "join_lips",
            arguments,
            (self.prepared, *parts),
            unstamped={"parts": [part.folder for part in parts]},
            utterances=self.digest(self.utterances, kind, labels=True),
            passes_on="method",
        )
        return joined, *parts

    def _lip_pictures(self, kind: Kind) -> Job:
        images = self.features(kind, CLEAN)
        arguments = {"data": self.prepared.folder, "features": images[0].folder}
        inputs = self.prepared, *images
        return Job(4, f"feats/{kind}/pictures", "lip_pictures", arguments, inputs, utterances=images[0].utterances)
