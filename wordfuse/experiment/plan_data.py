"""What stages 2 to 4 ask for: data dirs and features, which serve every split."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import NamedTuple, cast

from wordfuse.corpus.archive import split_location
from wordfuse.corpus.datadir import read_people
from wordfuse.corpus.files import find_files
from wordfuse.corpus.layouts import located_features
from wordfuse.corpus.settings import BEAM, Microphone
from wordfuse.corpus.shards import shards
from wordfuse.corpus.utterance import Utterance
from wordfuse.digests import digest, file_digest, listing_digest
from wordfuse.errors import InputError
from wordfuse.experiment.conditions import CLEAN, Condition, Speechless, find_noise
from wordfuse.experiment.job import Job
from wordfuse.experiment.request import Request
from wordfuse.experiment.sharding import joined, part_of
from wordfuse.experiment.sources import module_file
from wordfuse.features.settings import CONDITION, IMAGE_SHAPE, STEADY_SHAPE, VISUAL, is_own
from wordfuse.simulate.settings import SIMULATED_MICROPHONES, SYNTHETIC, TAIL_SECONDS
from wordfuse.textfiles import read_keyed, read_text

VIDEOS_PER_JOB = 100
FILE_BYTES = 2200  # that a file wastes in its last block, on average
WHISPER_BYTES = 512  # a frame, for whisper-base


class NoiseSource(NamedTuple):
    path: Path | None  # None for a generated noise
    digest: str
    download: tuple[Job, ...]


class DataPlan:
    """Each method returns the job that makes a thing, and the same job when asked again."""

    def __init__(self, request: Request, workdir: Path, prepared: Job) -> None:
        self._request, self._experiment, self.prepared = request, request.experiment, prepared
        self.utterances = read_people(workdir / prepared.name)
        if (found := workdir / prepared.name / "framing").is_file():
            lips = self._experiment.lips.model_copy(update={"framing": read_text(found).strip()})
            self._experiment = self._experiment.model_copy(update={"lips": lips})
        if (found := workdir / prepared.name / "rate").is_file():
            corpus = self._experiment.corpus.model_copy(update={"rate": int(read_text(found))})
            self._experiment = self._experiment.model_copy(update={"corpus": corpus})
        self._hashes = {id_: line.split() for id_, line in read_keyed(workdir / prepared.name / "utt2hash").items()}
        self.has_waveforms = any(utterance.audio for utterance in self.utterances)
        self.filmed = [utterance for utterance in self.utterances if utterance.video]
        self._all_audio = self.digest(self.utterances, "mfcc", labels=True)
        dealt = shards(self.utterances, self._experiment.jobs.shard)
        self.shards = dealt if len(dealt) > 1 else {}  # a small corpus is not divided
        self._shard_audio = {name: self.digest(own, "mfcc", labels=True) for name, own in self.shards.items()}
        self._seconds = sum(utterance.duration or 0 for utterance in self.utterances)
        self.noise, self.lip_pictures, self._mixed = cache(self._noise), cache(self._lip_pictures), cache(self._mix)
        self._in_room, self._whisper = cache(self._mix_in_room), cache(self._fetch_whisper)
        self._audio_features, self._pooled = cache(self._extract), cache(self._pool)
        self._lip_images, self._own_features = cache(self._find_lips), cache(self._import_features)
        flags = workdir / prepared.name / "utt2mics"
        recorded = len(next(iter(read_keyed(flags).values())).split()) if flags.is_file() else 0
        self.room, simulated = self._room(recorded)
        self.microphones = range(1, (recorded or simulated) + 1)  # empty for ordinary recordings
        self.listeners: list[Microphone] = [*self.microphones, BEAM] if self.microphones else []

    def digest(self, utterances: Sequence[Utterance], kind: str | None = None, labels: bool = False) -> str:
        """Of these utterances' ids, their recordings behind a kind of feature, and their words and speakers."""
        columns: list[object] = [[utterance.id for utterance in utterances]]
        if kind:
            columns.append([self._hashes[utterance.id][kind in VISUAL] for utterance in utterances])
        if labels:
            columns.append([(utterance.word, utterance.speaker) for utterance in utterances])
        return digest(columns)

    def check_stream(self, name: str, kind: str) -> None:
        if is_own(kind):
            return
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
        job = Job(2, f"downloads/noisex92/{name}", "fetch_noise", {"url": url, "name": name}, sources=None, online=True)
        return NoiseSource(job.folder / f"{name}.mat", "", (job,))

    def features(self, kind: str, condition: Condition | Speechless, microphone: Microphone = 1) -> tuple[Job, ...]:
        """The job whose folder has the `feats.scp`, and then any whose archives that points into."""
        if isinstance(condition, Speechless) and kind in VISUAL:  # a data dir without features
            return (self.audio(condition)[0],)
        if is_own(kind):
            return (self._own_features(kind, cast(Condition, condition)),)
        if kind in VISUAL:
            return self._lip_images(kind)
        if not self.has_waveforms:
            return (self.prepared,)
        return self._audio_features(kind, condition, microphone if self.microphones else 0).with_parts

    def audio(self, condition: Condition | Speechless) -> tuple[Job, Path]:
        """The job that makes a condition's sound, and its data dir; the first microphone's, if there are several."""
        return self._mixed(condition, min(len(self.microphones), 1))

    def dry_features(self, kind: str) -> tuple[Job, ...]:
        """Of the recordings before they are placed in a room."""
        return self._audio_features(kind, CLEAN, 0).with_parts

    def training_features(self, kind: str, condition: Condition) -> tuple[Job, ...]:
        """Of all microphones together."""
        return self._pooled(kind, condition) if self.copies(kind) > 1 else self.features(kind, condition)

    def training_ids(self, kind: str, utterances: Sequence[Utterance]) -> list[str]:
        endings = [f"-mic{k}" for k in self.microphones] if self.copies(kind) > 1 else [""]
        return [utterance.id + ending for utterance in utterances for ending in endings]

    def copies(self, kind: str) -> int:
        """Of each utterance, in the training features."""
        return 1 if kind in VISUAL or is_own(kind) else max(len(self.microphones), 1)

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
        arguments = {"settings": simulated, "rate": self._experiment.corpus.hertz}
        contents = listing_digest(folder, find_files(folder)) if folder else ""
        job = Job(2, "data/room", "make_room", arguments, unstamped={"rir_dir": folder}, contents=contents)
        if not folder:
            return job, SIMULATED_MICROPHONES
        from wordfuse.simulate.responses import find_responses  # slow to import

        return job, len(next(iter(find_responses(folder).values())))

    def _mix(self, condition: Condition | Speechless, microphone: Microphone) -> tuple[Job, Path]:
        """The job that makes a data dir, and that folder."""
        if microphone == BEAM:
            jobs, folders = zip(*(self._mixed(condition, own) for own in self.microphones), strict=True)
            folder, inputs = Path("data", condition.name, BEAM), tuple(dict.fromkeys(jobs))
            job = Job(2, str(folder), "beamform", {"microphones": folders}, inputs, size=self._audio_bytes())
            return (job if isinstance(condition, Speechless) else self._per_utterance(job)), folder
        folder = Path("data", condition.name, f"mic{microphone}" if microphone else "")
        if isinstance(condition, Speechless):
            return self._speechless(condition, folder, microphone), folder
        if condition == CLEAN and not (self.room and microphone):
            return self.prepared, folder
        if condition == CLEAN:
            assert self.room
            arguments = {"data": self.prepared.folder, "room": self.room.folder, "microphone": microphone}
            job = Job(2, str(folder), "place_in_room", arguments, (self.prepared, self.room), size=self._audio_bytes())
            return self._per_utterance(job), folder
        if self.room:
            return self._in_room(condition), folder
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
            {**arguments, "rate": self._experiment.corpus.hertz, "seed": self._experiment.noise.seed + microphone},
            tuple(job for source in sources.values() for job in source.download),
            unstamped={"noise_files": {name: source.path for name, source in sources.items()}},
            contents=digest([source.digest for source in sources.values()]),
        )

    def _mix_in_room(self, condition: Condition) -> Job:
        assert self.room
        jobs, folders = zip(*(self._mixed(CLEAN, microphone) for microphone in self.microphones), strict=True)
        own = {"microphones": folders, "room": self.room.folder, "sensor_db": self._experiment.room.sensor_db}
        return self._with_noise(condition, Path("data", condition.name), "mix_in_room", own, (self.room, *jobs))

    def _with_noise(
        self, condition: Condition, folder: Path, task: str, own: Mapping[str, object], inputs: tuple[Job, ...]
    ) -> Job:
        (path, contents, download), settings = self.noise(condition.noise), self._experiment.noise
        arguments = {"name": condition.noise, "snr": condition.snr, "stretch": condition.stretch}
        arguments |= {"rate": self._experiment.corpus.hertz, "measure": settings.speech_power, "seed": settings.seed}
        size = self._audio_bytes() * (len(self.microphones) if self.room else 1)
        job = Job(2, str(folder), task, {**arguments, **own}, (*inputs, *download), {"path": path}, contents, size=size)
        return self._per_utterance(job)

    def _audio_bytes(self) -> int:
        """Of one copy of the corpus."""
        seconds = self._seconds + TAIL_SECONDS * len(self.utterances) * bool(self.room)
        return round(2 * self._experiment.corpus.hertz * seconds + FILE_BYTES * len(self.utterances))

    def _per_utterance(self, job: Job) -> Job:
        """A job that treats each utterance alone, in shards if the corpus is large."""
        job = replace(job, utterances=self._all_audio, passes_on="method")
        if not self.shards:
            return job
        parts = {
            name: part_of(job, name, utterances=read, size=job.size // len(self.shards))
            for name, read in self._shard_audio.items()
        }
        return joined(job, parts)

    def _pool(self, kind: str, condition: Condition) -> tuple[Job, ...]:
        each = tuple(self._audio_features(kind, condition, microphone) for microphone in self.microphones)
        folder, arguments = f"feats/{kind}/{condition.name}", {"microphones": [job.folder for job in each]}
        pooled = Job(
            3,
            folder,
            "pool_microphones",
            arguments,
            each,
            utterances=digest([self._all_audio, *self.shards]),
            passes_on="method",
        )
        return pooled, *(part for job in each for part in job.with_parts)

    def _extract(self, kind: str, condition: Condition | Speechless, microphone: Microphone) -> Job:
        (source, data), description = self._mixed(condition, microphone), self._experiment.description(kind)
        model = Path(description.whisper.model) if description.whisper else None
        in_folder = model if model and model.is_absolute() and model.is_dir() else None
        job = Job(
            3,
            f"feats/{kind}/dry" if self.room and not microphone else str(Path("feats", kind, *data.parts[1:])),
            "audio_features",
            {"data": data, "description": description},
            (source, self._whisper()) if model and not in_folder else (source,),
            contents=listing_digest(in_folder, find_files(in_folder)) if in_folder else "",
            sources=(module_file(description.module),),
        )
        if isinstance(condition, Speechless):
            return job
        values = description.mfcc.cepstra if description.mfcc else description.fbank and description.fbank.mel_bins
        frames = 1000 * self._seconds / (description.frame_ms or 1)
        return self._per_utterance(replace(job, size=round(frames * (4 * values if values else WHISPER_BYTES))))

    def _fetch_whisper(self) -> Job:
        arguments = {"model": self._experiment.whisper.model}
        return Job(3, "downloads/whisper", "fetch_whisper", arguments, sources=None, online=True)

    def _import_features(self, pattern: str, condition: Condition) -> Job:
        """The folder has the name of the first system that uses them. The user makes them from stage 2's audio."""
        name = next(name for name, own in self._experiment.system.items() if getattr(own, "features", "") == pattern)
        scp = Path(pattern.replace(CONDITION, condition.name))
        archives = {split_location(place)[0] for place in located_features(scp).values()} if scp.is_file() else ()
        return Job(
            3,
            f"feats/own_{name}/{condition.name}",
            "import_features",
            {"data": self.prepared.folder, "condition": condition.name},
            (self.prepared, self.audio(condition)[0]),
            {"scp": scp},
            listing_digest(scp.parent, [scp, *map(Path, sorted(archives))]),
            self.digest(self.utterances, labels=True),
        )

    def _find_lips(self, kind: str) -> tuple[Job, ...]:
        description = self._experiment.description(kind)
        arguments = {"data": self.prepared.folder, "description": description}
        pixels = math.prod(IMAGE_SHAPE if kind == "lips" else STEADY_SHAPE)
        parts = [
            Job(
                4,
                f"feats/{kind}/{name}",
                "lip_images",
                arguments,
                (self.prepared,),
                unstamped={"ids": [utterance.id for utterance in shard]},
                utterances=self.digest(shard, kind),
                size=round(sum(u.duration or 0 for u in shard) * self._experiment.lips.fps * pixels),
                sources=(module_file(description.module),),
                passes_on="method",
            )
            for name, shard in shards(self.filmed, VIDEOS_PER_JOB).items()
        ]
        whole = Job(
            4,
            f"feats/{kind}/clean",
            "join_lips",
            arguments,
            (self.prepared, *parts),
            unstamped={"parts": [part.folder for part in parts]},
            utterances=self.digest(self.utterances, kind, labels=True),
            passes_on="method",
        )
        return whole, *parts

    def _lip_pictures(self, kind: str) -> Job:
        images = self.features(kind, CLEAN)
        arguments = {"data": self.prepared.folder, "features": images[0].folder}
        inputs = self.prepared, *images
        return Job(4, f"feats/{kind}/pictures", "lip_pictures", arguments, inputs, utterances=images[0].utterances)
