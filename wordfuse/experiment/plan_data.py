"""What stages 1 to 4 ask for: data dirs and features, which serve every split."""

import os
import zlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import NamedTuple

from wordfuse.corpus.datadir import read_data_dir
from wordfuse.corpus.files import find_files
from wordfuse.corpus.layouts import is_list, listed_files
from wordfuse.corpus.utterance import Utterance
from wordfuse.digests import digest, file_digest
from wordfuse.errors import InputError
from wordfuse.experiment.conditions import CLEAN, Condition, Speechless, find_noise
from wordfuse.experiment.job import Job
from wordfuse.experiment.request import Request
from wordfuse.experiment.settings import AUTO
from wordfuse.experiment.sources import module_file
from wordfuse.features.settings import VISUAL, Kind
from wordfuse.simulate.settings import SIMULATED_MICROPHONES, SYNTHETIC
from wordfuse.textfiles import read_keyed, read_text

VIDEOS_PER_JOB = 100


def plan_origin(request: Request) -> Job | None:
    """The job that brings the corpus into the work directory, unless --corpus names a folder."""
    corpus, name, url = request.corpus, request.experiment.corpus.importer, request.experiment.corpus.url
    if corpus is None and url:
        return Job(1, f"downloads/{name}", "fetch_corpus", {"url": url}, sources=None, editable=True)
    if corpus is None:
        importer = request.importer
        return Job(1, f"corpus/{name}", "generate_corpus", unstamped={"importer": importer}, sources=(importer,))
    if corpus.is_file() and not is_list(corpus):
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
    files = [*(find_files(corpus) if corpus.is_dir() else [corpus]), *listed_files(corpus)]
    return Job(
        1,
        "data/clean",
        "prepare",
        {
            "corpus": folder,
            "speaker_pattern": experiment.speaker_pattern,
            "find_framing": experiment.lips.framing == AUTO,
            "settings": experiment.corpus.model_copy(update={"lexicon": "", "url": ""}),
            "folds": experiment.folds.model_copy(update={"file": ""}),
        },
        (origin,) if origin else (),
        unstamped={"importer": request.importer, "corrections": experiment.corrections, "folds": experiment.folds},
        contents=digest([own_files, _listing(corpus, files)]),
        sources=(request.importer, *[module_file("wordfuse.features.face")] * (experiment.lips.framing == AUTO)),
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
        if (found := workdir / prepared.name / "framing").is_file():
            lips = self._experiment.lips.model_copy(update={"framing": read_text(found).strip()})
            self._experiment = self._experiment.model_copy(update={"lips": lips})
        self._hashes = {id_: line.split() for id_, line in read_keyed(workdir / prepared.name / "utt2hash").items()}
        self.has_waveforms = any(utterance.audio for utterance in self.utterances)
        self.filmed = [utterance for utterance in self.utterances if utterance.video]
        self._all_audio = self.digest(self.utterances, "mfcc", labels=True)
        self.noise, self.lip_pictures = cache(self._noise), cache(self._lip_pictures)
        for method in "_mixed", "_mixed_in_room", "_audio_features", "_pooled", "_lip_images":
            setattr(self, method, cache(getattr(self, method)))
        flags = workdir / prepared.name / "utt2mics"
        recorded = len(next(iter(read_keyed(flags).values())).split()) if flags.is_file() else 0
        self.room, simulated = self._room(recorded)
        self.microphones = range(1, (recorded or simulated) + 1)  # empty for ordinary recordings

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

    def features(self, kind: Kind, condition: Condition | Speechless, microphone: int = 1) -> tuple[Job, ...]:
        """The job whose folder has the `feats.scp`, and then any whose archives that points into."""
        if kind in VISUAL and isinstance(condition, Speechless):  # a data dir without features: there is no picture
            return (self._mixed(condition, min(len(self.microphones), 1))[0],)
        if kind in VISUAL:
            return self._lip_images(kind)
        if not self.has_waveforms:
            return (self.prepared,)
        return (self._audio_features(kind, condition, microphone if self.microphones else 0),)

    def training_features(self, kind: Kind, condition: Condition) -> tuple[Job, ...]:
        """Of all microphones together."""
        return self._pooled(kind, condition) if self.copies(kind) > 1 else self.features(kind, condition)

    def training_ids(self, kind: Kind, utterances: Sequence[Utterance]) -> list[str]:
        endings = [f"-mic{k}" for k in self.microphones] if self.copies(kind) > 1 else [""]
        return [utterance.id + ending for utterance in utterances for ending in endings]

    def copies(self, kind: Kind) -> int:
        """Of each utterance, in the training features."""
        return 1 if kind in VISUAL else max(len(self.microphones), 1)

    def _room(self, recorded: int) -> tuple[Job | None, int]:
        """The job that makes the room, if there is one, and its number of microphones."""
        folder, settings = self._request.rir_dir, self._experiment.room
        if folder and recorded:
            raise InputError(f'the corpus has {recorded} microphones of its own. Forget the room with: --rir-dir ""')
        if recorded or not (folder or settings.simulate):
            return None, 0
        if not self.has_waveforms:
            raise InputError("only waveforms can be placed in a room, and this corpus has none.")
        simulated = None if folder else settings.model_copy(update={"sensor_db": 0})
        arguments = {"settings": simulated, "rate": self._experiment.corpus.rate}
        contents = _listing(folder, find_files(folder)) if folder else ""
        job = Job(2, "data/room", "make_room", arguments, unstamped={"rir_dir": folder}, contents=contents)
        if not folder:
            return job, SIMULATED_MICROPHONES
        from wordfuse.simulate.responses import find_responses  # slow to import

        return job, len(next(iter(find_responses(folder).values())))

    def _mixed(self, condition: Condition | Speechless, microphone: int) -> tuple[Job, Path]:
        """The job that makes a data dir, and that folder. `microphone` is 0 where there is only one."""
        folder = Path("data", condition.name, f"mic{microphone}" if microphone else "")
        if isinstance(condition, Speechless):
            return self._speechless(condition, folder, microphone), folder
        if self.room and condition == CLEAN:
            arguments = {"data": self.prepared.folder, "room": self.room.folder, "microphone": microphone}
            return self._of_all_audio(2, folder, "place_in_room", arguments, (self.prepared, self.room)), folder
        if self.room:
            return self._mixed_in_room(condition), folder
        if condition == CLEAN:
            return self.prepared, folder
        # Where the noise would be in the user's room is unknown, so each microphone gets an excerpt of its own.
        own = {"data": self._mixed(CLEAN, microphone)[1], "seed": self._experiment.noise.seed + microphone}
        return self._with_noise(condition, folder, "mix", own, (self.prepared,)), folder

    def _speechless(self, condition: Speechless, folder: Path, microphone: int) -> Job:
        sources = {name: self.noise(name) for name, _ in condition.noises}
        arguments = {"noises": dict(condition.noises), "generated": condition.generated}
        return Job(
            2,
            str(folder),
            "speechless",
            {**arguments, "rate": self._experiment.corpus.rate, "seed": self._experiment.noise.seed + microphone},
            tuple(job for source in sources.values() for job in source.download),
            unstamped={"noise_files": {name: source.path for name, source in sources.items()}},
            contents=digest([source.digest for source in sources.values()]),
        )

    def _mixed_in_room(self, condition: Condition) -> Job:
        assert self.room
        jobs, folders = zip(*(self._mixed(CLEAN, microphone) for microphone in self.microphones), strict=True)
        own = {"microphones": folders, "room": self.room.folder, "sensor_db": self._experiment.room.sensor_db}
        return self._with_noise(condition, Path("data", condition.name), "mix_in_room", own, (self.room, *jobs))

    def _with_noise(
        self, condition: Condition, folder: Path, task: str, own: Mapping[str, object], inputs: tuple[Job, ...]
    ) -> Job:
        (path, contents, download), settings = self.noise(condition.noise), self._experiment.noise
        arguments = {"name": condition.noise, "snr": condition.snr, "stretch": condition.stretch}
        arguments |= {"rate": self._experiment.corpus.rate, "measure": settings.speech_power, "seed": settings.seed}
        job = self._of_all_audio(2, folder, task, {**arguments, **own}, (*inputs, *download))
        return replace(job, unstamped={"path": path}, contents=contents)

    def _of_all_audio(
        self, stage: int, folder: Path, task: str, arguments: Mapping[str, object], inputs: tuple[Job, ...]
    ) -> Job:
        """A job that treats each utterance alone."""
        return Job(stage, str(folder), task, arguments, inputs, utterances=self._all_audio, passes_on="method")

    def _pooled(self, kind: Kind, condition: Condition) -> tuple[Job, ...]:
        parts = tuple(self._audio_features(kind, condition, microphone) for microphone in self.microphones)
        folder, arguments = Path("feats", kind, condition.name), {"microphones": [part.folder for part in parts]}
        return self._of_all_audio(3, folder, "pool_microphones", arguments, parts), *parts

    def _audio_features(self, kind: Kind, condition: Condition | Speechless, microphone: int) -> Job:
        (source, data), description = self._mixed(condition, microphone), self._experiment.description(kind)
        model = Path(description.whisper.model) if description.whisper else None
        folder, arguments = Path("feats", kind, *data.parts[1:]), {"data": data, "description": description}
        return replace(
            self._of_all_audio(3, folder, "audio_features", arguments, (source,)),
            contents=_listing(model, find_files(model)) if model and model.is_absolute() and model.is_dir() else "",
            sources=(module_file(description.module),),
        )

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
