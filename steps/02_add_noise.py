#!/usr/bin/env python3
"""Stage 2: add a noise to every utterance of a data dir. In a recipe, also rooms, variants and other speech."""

import re
from argparse import Namespace
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from itertools import chain
from pathlib import Path
from typing import Any

from wordfuse.recipe import stages, step
from wordfuse.commandline import Parser
from wordfuse.corpus.audio import stored_as
from wordfuse.corpus.datadir import read_data_dir, write_data_dir
from wordfuse.corpus.files import find_files
from wordfuse.corpus.rates import read_rates, read_speech_and_rate, write_rates
from wordfuse.corpus.settings import BEAMFORMED, Microphone
from wordfuse.corpus.splits import TALK_SUFFIX
from wordfuse.corpus.utterance import UNKNOWN, Utterance
from wordfuse.digests import digest, file_digest, listing_digest
from wordfuse.errors import InputError
from wordfuse.jobs import Job, Output, Sharded, Task, Unstamped
from wordfuse.jobs.stamp import Stamp
from wordfuse.media.audio import read_audio, read_speech
from wordfuse.recipe.conditions import (
    CLEAN,
    Commandless,
    Condition,
    Noisy,
    Speechless,
    Talk,
    Varied,
    stretch,
    test_conditions,
)
from wordfuse.recipe.noises import find_noise
from wordfuse.recipe.plan import Plan
from wordfuse.recipe.shards import per_utterance
from wordfuse.recipe.stages import NoiseFile, Sound
from wordfuse.simulate.mixing import MIXING_COLUMNS, mix
from wordfuse.simulate.noise import load_noise
from wordfuse.simulate.settings import (
    EXCERPT_SECONDS,
    LONGEST_EXCERPT,
    MAX_NOISE_SECONDS,
    SIMULATED_MICROPHONES,
    SYNTHETIC,
    TAIL_SECONDS,
    RoomSettings,
    SpeechPower,
    Stretch,
    TalkPart,
)
from wordfuse.textfiles import as_name, write_keyed, write_tsv

FILE_BYTES = 2200  # that a file wastes in its last block, on average
HELD_OUT_TALK = 4  # times fewer excerpts than to train on


class Mix(Task):
    data: Sharded[Path]
    condition: Noisy
    noise_file: Unstamped[Path | None]
    measure: SpeechPower
    seed: int
    rate: int

    def run(self, out: Output) -> None:
        name, snr, rate = self.condition.noise, self.condition.snr, self.rate
        noise = load_noise(name, self.noise_file, rate, self.condition.stretch)
        out.note(f"noise {name}: {noise.origin}")
        mixed, rows, rates = [], [], read_rates(self.data)
        for utterance in read_data_dir(self.data):
            if not utterance.audio:
                raise InputError(f"{self.data} has no wav.scp, and noise can only be added to audio.")
            speech, file_rate = read_speech_and_rate(utterance.audio, rate)
            rates[utterance.id] = min(file_rate, rates.get(utterance.id, rate))
            mixture = mix(utterance.id, speech, rate, noise, snr, self.measure, self.seed, rates[utterance.id])
            mixed.append(stored_as(utterance, mixture.samples, rate, out.folder))
            rows.append((utterance.id, name, *mixture.described(rate), f"{snr:g}"))
        write_data_dir(out.folder, mixed, out.published)
        write_rates(out.folder, rates, rate)
        write_tsv(out.folder / "mixing.tsv", MIXING_COLUMNS, rows)


class MakeSpeechless(Task):
    noises: Sequence[tuple[str, Stretch]]
    noise_files: Unstamped[Mapping[str, Path | None]]
    generated: bool
    seed: int
    rate: int

    def run(self, out: Output) -> None:
        from wordfuse.simulate.speechless import speechless_clips

        noises = [load_noise(name, self.noise_files[name], self.rate, stretch) for name, stretch in self.noises]
        clips = speechless_clips(noises, self.generated, self.rate, self.seed)
        write_data_dir(out.folder, [stored_as(*clip, self.rate, out.folder) for clip in clips], out.published)


class Vary(Task):
    data: Sharded[Path]
    copies: int
    noises: Mapping[str, Stretch]
    noise_files: Unstamped[Mapping[str, Path | None]]
    seed: int
    rate: int

    def run(self, out: Output) -> None:
        import numpy as np

        from wordfuse.simulate.variation import Spanned, copies_of, write_spanned

        noises = [load_noise(name, self.noise_files[name], self.rate, part) for name, part in self.noises.items()]
        utterances = read_data_dir(self.data)
        clips = (
            (replace(u, id=f"{u.id}~{number:02}"), copy)
            for u in utterances
            if u.audio and u.word != UNKNOWN
            for samples in [read_speech(u.audio, self.rate)]
            for number, copy in enumerate(copies_of(u.id, samples, self.rate, noises, self.copies, self.seed))
        )
        # A dead microphone or a shard of intruders gives none, and a data dir cannot be empty.
        blank = replace(utterances[0], id=f"{utterances[0].id}~00", word=UNKNOWN)
        first = next(clips, (blank, Spanned(np.zeros(self.rate // 10, np.float32), 0, 0)))
        write_spanned(out.folder, chain([first], clips), self.rate, out.published)


class CutTalk(Task):
    folder: Unstamped[Path | None]
    part: TalkPart
    plain: bool
    count: int
    seconds: tuple[float, float]  # the shortest and the longest
    noises: Mapping[str, Stretch]
    noise_files: Unstamped[Mapping[str, Path | None]]
    seed: int
    rate: int
    room: tuple[Path, int] | None  # with the microphone. Dry talk could be told from the commands by being dry

    def run(self, out: Output) -> None:
        from wordfuse.simulate.room import Room
        from wordfuse.simulate.talk import excerpts, generated_talk, read_talk
        from wordfuse.simulate.variation import write_spanned

        sounds = read_talk(self.folder, self.part, self.rate) if self.folder else generated_talk(self.part, self.rate)
        if not self.folder:
            out.note("other speech is synthetic, so real talk is let in more often. Give recordings with --talk-dir")
        noises = [load_noise(name, self.noise_files[name], self.rate, part) for name, part in self.noises.items()]
        heard = partial(Room.load(self.room[0]).speech, microphone=self.room[1] - 1) if self.room else None
        added = None if self.plain else noises
        cut = excerpts(sounds, self.part, self.count, self.rate, added, self.seed, heard, self.seconds)
        clips = ((Utterance(f"talk-{n:05}{TALK_SUFFIX}", "talk", UNKNOWN), clip) for n, clip in enumerate(cut))
        write_spanned(out.folder, clips, self.rate, out.published)


class FetchTalk(Task):
    url: str
    stamps_code, online = False, True

    def run(self, out: Output) -> None:
        from wordfuse.intake.download import download_archive

        remedy = "The run goes on without it. Recognisers that have heard talk do better: give some with --talk-dir."
        download_archive(self.url, out.folder, remedy)


class FetchNoise(Task):
    name: str
    url: str
    stamps_code, online = False, True

    def stamped(self) -> dict[str, Any]:
        """Either scheme gives the same file, so a change of it fetches nothing again."""
        return {"name": self.name, "url": self.url.replace("https://", "http://", 1)}

    def run(self, out: Output) -> None:
        from wordfuse.corpus.matlab import read_matlab
        from wordfuse.intake.download import download

        remedy = (
            f"Get NOISEX-92's {self.name}.mat (or a {self.name}.wav) and the experiment's other noises some other "
            "way, put them in one folder, and rerun with --noise-dir naming it. Or go on without: "
            "--set noise.test= --set noise.train= --set noise.dev="
        )
        download(self.url, path := out.folder / f"{self.name}.mat", remedy)
        try:
            read_matlab(path)
        except InputError as error:
            raise InputError(f"{self.url} did not give a MATLAB file.\n{remedy}") from error


class MakeRoom(Task):
    simulated: RoomSettings | None
    measured: Unstamped[Path | None]
    rate: int

    def run(self, out: Output) -> None:
        from wordfuse.simulate.responses import read_room

        if self.measured:
            room = read_room(self.measured, self.rate)
        else:
            from wordfuse.simulate.shoebox import simulate_room  # slow to import

            assert self.simulated
            room = simulate_room(self.simulated, self.rate)
        room.save(out.folder)
        out.note(f"{room.origin}; {room.responses.shape[1]} microphones; places: {', '.join(room.places)}")


class PlaceInRoom(Task):
    data: Sharded[Path]
    room: Path
    microphone: int

    def run(self, out: Output) -> None:
        from wordfuse.simulate.room import Room

        room, heard = Room.load(self.room), []
        for utterance in read_data_dir(self.data):
            assert utterance.audio
            samples = room.speech(utterance.id, read_speech(utterance.audio, room.rate), self.microphone - 1)
            heard.append(stored_as(utterance, samples, room.rate, out.folder))
        write_data_dir(out.folder, heard, out.published)
        write_rates(out.folder, read_rates(self.data), room.rate)
        write_keyed(out.folder / "utt2position", {utterance.id: room.position(utterance.id) for utterance in heard})


class MixInRoom(Task):
    microphones: Sharded[Sequence[Path]]  # the data dirs of the speech alone
    room: Path
    condition: Noisy
    noise_file: Unstamped[Path | None]
    measure: SpeechPower
    seed: int
    sensor_db: float

    def run(self, out: Output) -> None:
        import numpy as np

        from wordfuse.simulate.room import Room

        room, name, snr = Room.load(self.room), self.condition.noise, self.condition.snr
        noise = load_noise(name, self.noise_file, room.rate, self.condition.stretch)
        out.note(f"noise {name}: {noise.origin}")
        folders = [out.folder / f"mic{k + 1}" for k in range(len(self.microphones))]
        mixed, rows, rates = [], [], read_rates(self.microphones[0])
        for heard in zip(*map(read_data_dir, self.microphones), strict=True):
            id_ = heard[0].id
            speech = np.column_stack([read_audio(u.audio, MAX_NOISE_SECONDS)[0] for u in heard if u.audio])
            mixture = room.mix(id_, speech, noise, snr, self.measure, self.seed, self.sensor_db, rates.get(id_))
            channels = zip(mixture.samples.T, folders, strict=True)
            mixed.append([stored_as(heard[0], samples, room.rate, folder) for samples, folder in channels])
            places = room.position(id_), room.noise_place(id_)
            rows.append((id_, name, *mixture.described(room.rate), f"{snr:g}", *places))
        for folder, utterances in zip(folders, zip(*mixed, strict=True), strict=True):
            write_data_dir(folder, utterances, out.published)
            write_rates(folder, rates, room.rate)
        write_tsv(out.folder / "mixing.tsv", [*MIXING_COLUMNS, "position", "noise_place"], rows)


class Beamform(Task):
    microphones: Sharded[Sequence[Path]]

    def run(self, out: Output) -> None:
        from wordfuse.features.beamformer import beamform

        formed = []
        for heard in zip(*map(read_data_dir, self.microphones), strict=True):
            sounds, rates = zip(*(read_audio(u.audio, MAX_NOISE_SECONDS) for u in heard if u.audio), strict=True)
            formed.append(stored_as(heard[0], beamform(sounds, rates[0]), rates[0], out.folder))
        write_data_dir(out.folder, formed, out.published)


class Stage(stages.Mixing):
    by_hand_folders = "DATA_DIR", "OUT_DIR"

    def __init__(self, plan: Plan) -> None:
        super().__init__(plan)
        self.settings, self.rate = self.experiment.noise, self.experiment.corpus.hertz
        self.room, count = self._room(plan.request.memory.rir_dir)
        self.microphones = range(1, count + 1)
        seconds = self.corpus.seconds + (TAIL_SECONDS * len(self.corpus.utterances) if self.room else 0)
        self._copy_bytes = round(2 * self.rate * seconds + FILE_BYTES * len(self.corpus.utterances))

    @stages.once
    def noise(self, name: str) -> NoiseFile:
        if path := find_noise(name, self.plan.request.memory.noise_dir):
            return NoiseFile(path, file_digest(path), ())
        if name in SYNTHETIC:
            return NoiseFile(None, None, ())
        job = Job(2, f"downloads/noisex92/{name}", FetchNoise(name, f"{self.settings.url.rstrip('/')}/{name}.mat"))
        return NoiseFile(job.folder / f"{name}.mat", None, (job,))

    @stages.once
    def sound(self, condition: Condition, microphone: Microphone | None) -> Sound:
        if microphone == BEAMFORMED:
            return self._beamformed(condition)
        folder = Path("data", condition.name, f"mic{microphone}" if microphone else ".")
        # Where the noise would be in the user's room is unknown, so each microphone gets an excerpt of its own.
        seed, prepared = self.settings.seed + (microphone or 0), self.corpus.job
        if isinstance(condition, Speechless):
            return Sound(self._speechless(condition, folder, seed), folder)
        if isinstance(condition, Talk):
            return Sound(self._talk(condition, folder, microphone), folder)
        if isinstance(condition, Varied):
            return Sound(self._varied(condition, folder, seed, self.sound(CLEAN, microphone)), folder)
        if isinstance(condition, Noisy) and self.room:
            return Sound(self._mixed_in_room(condition, self.room), folder)
        if isinstance(condition, Noisy):
            noise, clean = self.noise(condition.noise), self.sound(CLEAN, microphone).data
            task = Mix(clean, condition, noise.path, self.settings.speech_power, seed, self.rate)
            job = Job(2, str(folder), task, (prepared, *noise.download), contents=noise.digest, size=self._copy_bytes)
        elif self.room and microphone:
            placed = PlaceInRoom(prepared.folder, self.room.folder, microphone)
            job = Job(2, str(folder), placed, (prepared, self.room), size=self._copy_bytes)
        else:
            return Sound(prepared, prepared.folder / folder.relative_to("data/clean"))
        return Sound(per_utterance(self.corpus, job), folder)

    def talk_download(self) -> Job | None:
        url, given = self.experiment.talk.url, self.plan.request.memory.talk_dir
        return Job(2, "downloads/talk", FetchTalk(url)) if url and not given else None

    @stages.once
    def talk_folder(self) -> Path | None:
        memory, download = self.plan.request.memory, self.talk_download()
        fetched = memory.workdir / download.folder if memory.workdir and download else None
        return fetched if fetched and Stamp.read(fetched) else memory.talk_dir

    def _speechless(self, condition: Speechless, folder: Path, seed: int) -> Job:
        files, downloads, contents = self._noises(name for name, _ in condition.noises)
        task = MakeSpeechless(condition.noises, files, condition.generated, seed, self.rate)
        return Job(2, str(folder), task, downloads, contents=contents)

    def _talk(self, condition: Talk, folder: Path, microphone: int | None) -> Job:
        part, source, noises = condition.part, self.talk_folder(), self._training_noises(not condition.plain)
        files, downloads, contents = self._noises(noises)
        count = self.experiment.talk.excerpts // (1 if part == "train" else HELD_OUT_TALK)
        room = (self.room.folder, microphone) if self.room and microphone else None
        seconds = EXCERPT_SECONDS
        if self.corpus.has_sentences:  # a fragment of talk may well be one of its words
            usual = round(min(self.corpus.seconds / len(self.corpus.utterances), LONGEST_EXCERPT / 1.3))
            seconds = 0.5 * max(usual, 2), 1.3 * max(usual, 2)
        task = CutTalk(
            source, part, condition.plain, count, seconds, noises, files, self.settings.seed, self.rate, room
        )
        inputs = [*downloads, *([self.room] if self.room else [])]
        return Job(2, str(folder), task, inputs, contents=digest([contents, self._talk_digest]))

    @cached_property
    def _talk_digest(self) -> str | None:
        if folder := self.plan.request.memory.talk_dir:
            return listing_digest(folder, find_files(folder))
        # A download goes by its stamp, since copying the work directory changes its files' times.
        stamp = Stamp.read(fetched) if (fetched := self.talk_folder()) else None
        return digest([stamp.key, stamp.files]) if stamp else None

    def _varied(self, condition: Varied, folder: Path, seed: int, clean: Sound) -> Job:
        files, downloads, contents = self._noises(noises := self._training_noises())
        task, size = Vary(clean.data, condition.copies, noises, files, seed, self.rate), 1 + condition.copies
        job = Job(2, str(folder), task, (clean.job, *downloads), contents=contents, size=size * self._copy_bytes)
        return per_utterance(self.corpus, job)

    def _training_noises(self, wanted: bool = True) -> dict[str, Stretch]:
        return {name: stretch(self.settings, name, for_tests=False) for name in self.settings.train if wanted}

    def _noises(self, names: Iterable[str]) -> tuple[dict[str, Path | None], list[Job], str]:
        """Their files, the jobs that download any, and a digest of the others."""
        noises = {name: self.noise(name) for name in names}
        downloads = [job for noise in noises.values() for job in noise.download]
        return {name: n.path for name, n in noises.items()}, downloads, digest([n.digest for n in noises.values()])

    def _room(self, measured: Path | None) -> tuple[Job | None, int]:
        """The job that makes the room, if there is one, and the number of microphones."""
        recorded, settings = self.corpus.microphones, self.experiment.room
        if measured and recorded:
            raise InputError(f'the corpus has {recorded} microphones of its own. Forget the room with: --rir-dir ""')
        if recorded or not (measured or settings.simulate):
            return None, recorded
        if not self.corpus.has_waveforms:
            raise InputError("only waveforms can be placed in a room, and this corpus has none.")
        if not measured:
            task = MakeRoom(settings.model_copy(update={"sensor_db": 0}), None, self.rate)
            return Job(2, "data/room", task), SIMULATED_MICROPHONES
        from wordfuse.simulate.responses import find_responses  # slow to import

        contents = listing_digest(measured, find_files(measured))
        job = Job(2, "data/room", MakeRoom(None, measured, self.rate), contents=contents)
        return job, len(next(iter(find_responses(measured).values())))

    @stages.once
    def _mixed_in_room(self, condition: Noisy, room: Job) -> Job:
        jobs, folders = zip(*(self.sound(CLEAN, microphone) for microphone in self.microphones), strict=True)
        noise, settings, sensor_db = self.noise(condition.noise), self.settings, self.experiment.room.sensor_db
        task = MixInRoom(folders, room.folder, condition, noise.path, settings.speech_power, settings.seed, sensor_db)
        inputs, size = (room, *jobs, *noise.download), self._copy_bytes * len(folders)
        job = Job(2, f"data/{condition.name}", task, inputs, contents=noise.digest, size=size)
        return per_utterance(self.corpus, job)

    def _beamformed(self, condition: Condition) -> Sound:
        jobs, folders = zip(*(self.sound(condition, microphone) for microphone in self.microphones), strict=True)
        inputs = tuple(dict.fromkeys(jobs))
        job = Job(2, f"data/{condition.name}/{BEAMFORMED}", Beamform(folders), inputs, size=self._copy_bytes)
        return Sound(job if isinstance(condition, Commandless) else per_utterance(self.corpus, job), job.folder)

    @staticmethod
    def add_options(parser: Parser) -> None:
        parser.add_argument("--noise", required=True, metavar="NAME", help="a file in --noise-dir, without its suffix")
        parser.add_argument("--snr", required=True, type=float, metavar="DB")
        parser.add_argument("--noise-dir", type=Path, metavar="DIR", help="not needed for synthetic_hiss and its kin")

    @staticmethod
    def assignments(given: Namespace) -> list[str]:
        return [f"noise.test={as_name(given.noise)}", f"noise.snrs={given.snr}"]

    def by_hand(self, given: Namespace) -> Job:
        condition = test_conditions(self.settings)[0]
        if self.noise(condition.noise).download:
            raise InputError(f"--noise {condition.noise} needs --noise-dir. Without one: {', '.join(SYNTHETIC)}.")
        if microphone := re.fullmatch(r"mic(\d+)", given.data_dir.resolve().name):  # the excerpts that it gets there
            self.settings = self.settings.model_copy(update={"seed": self.settings.seed + int(microphone[1])})
        return self.sound(condition, self.plan.listener()).job


if __name__ == "__main__":
    step.main(__file__)
