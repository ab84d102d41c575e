"""What stages 1 to 4 ask for: data dirs and features, which serve every split."""

import os
import zlib
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path
from typing import Literal

from wordfuse.corpus.datadir import read_data_dir
from wordfuse.corpus.files import find_files
from wordfuse.corpus.utterance import Utterance
from wordfuse.digests import digest, file_digest
from wordfuse.errors import InputError
from wordfuse.experiment.conditions import CLEAN, Condition, find_noise
from wordfuse.experiment.job import Job
from wordfuse.experiment.request import Request
from wordfuse.experiment.settings import FusedSystem, HmmSystem
from wordfuse.simulate.settings import SYNTHETIC
from wordfuse.textfiles import read_keyed

Stream = Literal["audio", "lips"]
VIDEOS_PER_JOB = 100


def plan_corpus(request: Request, workdir: Path) -> list[Job]:
    """Stage 1. The last job makes `data/clean`."""
    experiment, corpus = request.experiment, request.corpus
    name, url = experiment.corpus.importer, experiment.corpus.url
    importer = {"importer": request.importer}
    origin = None
    if corpus is None and url:
        origin = Job(1, f"downloads/{name}", "fetch_corpus", {"url": url}, sources=None)
    elif corpus is None:
        origin = Job(1, f"corpus/{name}", "generate_corpus", unstamped=importer, sources=(request.importer,))
    elif corpus.is_file():
        origin = Job(
            1, f"corpus/{name}", "unpack_corpus", {}, (), {"archive": corpus}, _listing([corpus]), sources=None
        )
    folder = origin.folder if origin else corpus
    assert folder is not None
    own_files = [path for path in (experiment.corrections, experiment.folds.file) if path]
    prepare = Job(
        1,
        "data/clean",
        "prepare",
        {
            "corpus": folder,
            "rate": experiment.corpus.rate,
            "folds": experiment.folds.model_copy(update={"dev_turns": 1}),
        },
        (origin,) if origin else (),
        {**importer, "corrections": experiment.corrections},
        contents=digest([[file_digest(path) for path in own_files], "" if origin else _listing(find_files(folder))]),
        sources=(request.importer,),
        passes_on="nothing",
    )
    return [*prepare.inputs, prepare]


def check_noises(request: Request) -> None:
    """A noise that cannot be found is reported before any work."""
    settings, systems = request.experiment.noise, request.systems.values()
    heard = any(isinstance(system, HmmSystem) and system.stream == "audio" for system in systems)
    fused = any(isinstance(system, FusedSystem) for system in systems)
    for name in (
        *(settings.test if heard and settings.snrs else ()),
        *(settings.dev if fused and settings.dev_snrs else ()),
    ):
        find_noise(name, request.noise_dir)


def _listing(files: Iterable[Path]) -> str:
    """Changes when a file is added, removed or written. Stage 1 then finds out which recordings really differ."""

    def state(path: Path) -> tuple[int, int, int] | None:
        try:
            status = os.stat(path)
        except OSError:
            return None
        # Copying with -p or unpacking an archive keeps the modification time, but not the change time.
        return status.st_size, status.st_mtime_ns, status.st_ctime_ns

    return digest([(path, state(path)) for path in files])


class DataPlan:
    """Each method returns the job that makes a thing, and the same job when asked again."""

    def __init__(self, request: Request, workdir: Path, prepared: Job) -> None:
        self._request, self._experiment, self.prepared = request, request.experiment, prepared
        self.utterances = read_data_dir(workdir / prepared.name)
        self._hashes = {id_: line.split() for id_, line in read_keyed(workdir / prepared.name / "utt2hash").items()}
        self.has_waveforms = any(utterance.audio for utterance in self.utterances)
        self.filmed = [utterance for utterance in self.utterances if utterance.video]
        self._all_audio = self.digest(self.utterances, "audio", labels=True)
        self.noise, self.mixed = cache(self._noise), cache(self._mixed)
        self.features, self.lip_pictures = cache(self._features), cache(self._lip_pictures)

    def digest(self, utterances: Sequence[Utterance], stream: Stream | None = None, labels: bool = False) -> str:
        """Of these utterances' ids, their recordings in one stream, and their words, speakers and folds."""
        columns: list[object] = [[utterance.id for utterance in utterances]]
        if stream:
            columns.append([self._hashes[utterance.id][stream == "lips"] for utterance in utterances])
        if labels:
            columns.append([(utterance.word, utterance.speaker, utterance.fold) for utterance in utterances])
        return digest(columns)

    def check_stream(self, name: str, stream: Stream) -> None:
        if stream == "lips" and not self.filmed:
            raise InputError(f"the system {name} needs video, and this corpus has none. Leave it out of `systems`.")
        if stream == "audio" and not any(utterance.audio or utterance.features for utterance in self.utterances):
            raise InputError(f"the system {name} needs audio, and this corpus has none. Leave it out of `systems`.")

    def _noise(self, name: str) -> tuple[Path | None, str, tuple[Job, ...]]:
        """Its file, that file's digest, and the job that downloads it."""
        if path := find_noise(name, self._request.noise_dir):
            return path, file_digest(path), ()
        if name in SYNTHETIC:
            return None, "", ()
        url = f"{self._experiment.noise.url.rstrip('/')}/{name}.mat"
        job = Job(2, f"downloads/noisex92/{name}", "fetch_noise", {"url": url, "name": name}, sources=None)
        return job.folder / f"{name}.mat", "", (job,)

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

    def _features(self, stream: Stream, condition: Condition) -> tuple[Job, ...]:
        """The job whose folder has the `feats.scp`, and then any whose archives that points into."""
        if stream == "lips":
            return self._lip_images()
        if not self.has_waveforms:
            return (self.prepared,)
        data, name = self.mixed(condition), f"feats/mfcc/{condition.name}"
        arguments = {"data": data.folder, "settings": self._experiment.mfcc, "rate": self._experiment.corpus.rate}
        return (Job(3, name, "mfcc", arguments, (data,), utterances=self._all_audio, passes_on="method"),)

    def _lip_images(self) -> tuple[Job, ...]:
        # By hash and in powers of two, so that a new recording seldom moves the others to another job.
        count = 1 << ((len(self.filmed) - 1) // VIDEOS_PER_JOB).bit_length()
        shards: dict[int, list[Utterance]] = {}
        for utterance in self.filmed:
            shards.setdefault(1 + zlib.crc32(utterance.id.encode()) % count, []).append(utterance)
        arguments = {"data": self.prepared.folder, "settings": self._experiment.lips}
        parts = [
            Job(
                4,
                f"feats/lips/part{number}",
                "lip_images",
                arguments,
                (self.prepared,),
                {"ids": [utterance.id for utterance in shard]},
                utterances=self.digest(shard, "lips"),
                passes_on="method",
            )
            for number, shard in sorted(shards.items())
        ]
        inputs, folders = (self.prepared, *parts), {"parts": [part.folder for part in parts]}
        everything = self.digest(self.utterances, "lips", labels=True)
        return Job(
            4, "feats/lips/clean", "join_lips", arguments, inputs, folders, "", everything, passes_on="method"
        ), *parts

    def _lip_pictures(self) -> Job:
        images = self.features("lips", CLEAN)
        arguments = {"data": self.prepared.folder, "features": images[0].folder}
        return Job(
            4,
            "feats/lips/pictures",
            "lip_pictures",
            arguments,
            (self.prepared, *images),
            utterances=images[0].utterances,
        )
