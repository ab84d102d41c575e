"""Opening every recording of a corpus: checking it, and storing its audio and features in one form."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from statistics import mode

import numpy as np

from wordfuse.arrays import Array
from wordfuse.corpus.archive import ArchiveWriter, read_features
from wordfuse.corpus.audio import stored_as
from wordfuse.corpus.datadir import is_cut
from wordfuse.corpus.rates import read_speech_and_rate
from wordfuse.corpus.settings import CorpusSettings
from wordfuse.corpus.utterance import UNKNOWN, Clip, Fault, Found, Utterance, faults_in, utterances_in
from wordfuse.digests import digest, file_digest
from wordfuse.errors import InputError, describe
from wordfuse.intake.likeness import frames_print, sound_prints
from wordfuse.media.audio import NoSamplesError, is_silent
from wordfuse.media.pauses import count_takes, trimmed_together
from wordfuse.media.video import check_video

MAX_ID_BYTES = 200
PRINTS_AT_ONCE = 32  # which takes a third of the time
_UNPRINTABLE = re.compile(r"[\x00-\x1f\ud800-\udfff]")
SEVERAL_TAKES = "cut it with utils/split_takes.py, or if it is one, use --set corpus.long_pauses=true"

Store = Callable[[Utterance, Array, int, Path], Utterance]


@dataclass
class Intake:
    rate: int
    utterances: list[Utterance] = field(default_factory=list)
    faults: list[Fault] = field(default_factory=list)
    digests: dict[str, str] = field(default_factory=dict)  # of each utterance's audio and of its video
    heard: dict[str, list[Utterance]] = field(default_factory=dict)  # each utterance as each microphone has it
    absent: dict[str, list[int]] = field(default_factory=dict)  # its microphones that are missing or silent
    rates: dict[Clip, int] = field(default_factory=dict)  # at which each stored clip was recorded
    prints: dict[str, bytes] = field(default_factory=dict)  # of each utterance's features, or its sound unless silent
    unprinted: dict[str, Array] = field(default_factory=dict)  # sounds that wait for `make_prints`

    @property
    def microphones(self) -> range:
        """Their numbers; none for ordinary recordings."""
        return range(1, 1 + len(next(iter(self.heard.values()), ())))

    def make_prints(self, at_least: int) -> None:
        if len(self.unprinted) >= at_least:
            self.prints |= zip(self.unprinted, sound_prints(self.unprinted.values(), self.rate), strict=True)
            self.unprinted.clear()

    def discard(self, ids: Collection[str]) -> None:
        """With the audio that was stored for them."""
        for utterance in self.utterances:
            if utterance.id in ids:
                for stored in self.heard.pop(utterance.id, [utterance]):
                    if stored.audio:
                        Path(stored.audio.path).unlink()
                self.absent.pop(utterance.id, None)
                del self.digests[utterance.id]
        self.utterances = [utterance for utterance in self.utterances if utterance.id not in ids]


def take_in(found: Found, settings: CorpusSettings, folder: Path, store: Store = stored_as) -> Intake:
    """Audio goes to `folder`/wav as mono 16-bit files without long silences, supplied features to `folder`/feats.ark.

    Several microphones go to `folder`/mic<k>/wav, with silence for one that is absent.
    """
    intake = Intake(settings.hertz, faults=faults_in(found))
    utterances = sorted(utterances_in(found), key=lambda utterance: utterance.id)
    microphones = max((len(utterance.microphones) for utterance in utterances), default=0)
    has_audio = any(utterance.audio or utterance.microphones for utterance in utterances)
    has_features = not has_audio and any(utterance.features for utterance in utterances)
    # Ids name files, and macOS does not tell capitals from small letters.
    twins = Counter(utterance.id.casefold() for utterance in utterances)
    widths, video_ends, video_digest = dict[str, int](), dict[str, float](), cache(file_digest)

    with ArchiveWriter(folder / "feats.ark") as archive:
        for given in utterances:
            try:
                _check_names(given, twins[given.id.casefold()])
                if len(given.microphones) != microphones:
                    raise InputError(f"has {len(given.microphones)} microphones, and others have {microphones}")
                seconds = check_video(given.video) if given.video else None
                if given.audio or given.microphones:
                    taken, sound = _take_sound(given, intake, settings, folder, store)
                elif has_features and given.features:
                    frames = read_features(given.features)
                    widths[given.id], intake.prints[given.id] = frames.shape[1], frames_print(frames)
                    taken = replace(given, features=archive.write(given.id, frames), duration=seconds)
                    sound = digest(frames.tobytes())
                elif has_audio or has_features or not given.video:
                    raise InputError("has no audio")
                else:
                    taken, sound = replace(given, duration=seconds), "-"
                picture = "-"
                if (video := taken.video) and seconds is not None:
                    picture = digest([video_digest(video.path), video.start, video.end])
                    video_ends[given.id] = video.start + seconds if video.end is None else video.end
                intake.utterances.append(taken)
                intake.digests[given.id] = f"{sound} {picture}"
            except (InputError, FileNotFoundError, PermissionError) as error:  # a full disk is no recording's fault
                intake.faults.append(Fault(given.id, describe(error)))
    intake.make_prints(at_least=1)
    if not has_features:
        (folder / "feats.ark").unlink()
    if widths:
        usual = mode(widths.values())
        odd = {id_: width for id_, width in widths.items() if width != usual}
        intake.faults += [Fault(id_, f"has {width} features a frame, the others {usual}") for id_, width in odd.items()]
    if any(is_cut(utterance.video) for utterance in intake.utterances):  # then `video_segments` lists them all
        intake.utterances = [
            replace(u, video=replace(u.video, end=video_ends[u.id])) if u.video else u for u in intake.utterances
        ]
    intake.faults.sort(key=lambda fault: fault.id)
    return intake


def _take_sound(
    given: Utterance, intake: Intake, settings: CorpusSettings, folder: Path, store: Store
) -> tuple[Utterance, str]:
    """The utterance as it is stored, and the digest of its sound. An ordinary recording is one microphone's."""
    rate = intake.rate
    if given.audio and not given.microphones:
        sources, folders = [read_speech_and_rate(given.audio, rate)], [folder]
    else:
        sources = [_heard(clip, rate) for clip in given.microphones]
        folders = [folder / f"mic{number}" for number in range(1, len(sources) + 1)]
    recorded, rates = [samples for samples, _ in sources], [hertz for _, hertz in sources]
    live = [index for index, samples in enumerate(recorded) if not is_silent(samples)]
    if not live and not given.video:  # with video, the lips can still be read
        cause = "is missing or silent, and so are its other microphones" if given.microphones else "is silent"
        raise InputError(f"{_source(given)} {cause}")
    loudest = max(recorded, key=np.var) if given.microphones else recorded[0]
    is_one_word = given.word != UNKNOWN and len(given.words) == 1
    if not settings.long_pauses and is_one_word and (takes := count_takes(loudest, rate)) > 1:
        raise InputError(f"{_source(given)} seems to hold {takes} takes: {SEVERAL_TAKES}")

    recorded, video = _trimmed(recorded, given.video, rate)
    heard = [store(given, samples, rate, place) for samples, place in zip(recorded, folders, strict=True)]
    intake.rates |= {stored.audio: hertz for stored, hertz in zip(heard, rates, strict=True) if stored.audio}
    if given.microphones:
        intake.heard[given.id] = heard
        intake.absent[given.id] = [index + 1 for index in range(len(heard)) if index not in live]
    first = live[0] if live else 0
    if live:
        intake.unprinted[given.id] = recorded[first]
        intake.make_prints(PRINTS_AT_ONCE)
    sound = digest(b"".join(samples.tobytes() for samples in recorded))
    if rates[first] < rate:  # it decides which noise is added
        sound = digest([sound, rates[first]])
    audio, seconds = heard[first].audio, len(recorded[first]) / rate
    return replace(given, audio=audio, video=video, features=None, duration=seconds, microphones=()), sound


def _trimmed(recorded: Sequence[Array], video: Clip | None, rate: int) -> tuple[list[Array], Clip | None]:
    """Each microphone's samples, and the video, without the same long silences."""
    kept = trimmed_together(recorded, rate)
    if video and any(kept.start or kept.stop < len(samples) for samples in recorded if not is_silent(samples)):
        video = replace(video, start=video.start + kept.start / rate, end=video.start + kept.stop / rate)
    return [samples[kept] if len(samples) > kept.start else samples for samples in recorded], video


def _heard(clip: Clip | None, rate: int) -> tuple[Array, int]:
    """Silence, from a microphone that left no file or an empty one."""
    if clip and (clip.piped or (Path(clip.path).exists() and Path(clip.path).stat().st_size)):
        with suppress(NoSamplesError):
            return read_speech_and_rate(clip, rate)
    return np.zeros(rate // 10, np.float32), rate


def _source(utterance: Utterance) -> str | None:
    """The file by which a message names it."""
    return utterance.clip.path if utterance.clip else utterance.features


def _check_names(utterance: Utterance, twins: int) -> None:
    where = _source(utterance)
    if twins > 1:
        raise InputError(f"{where} shares its id with another recording")
    if not (utterance.id and utterance.word and utterance.speaker):
        raise InputError(f"{where} lacks an id, a word or a speaker")
    if len((names := f"{utterance.id} {utterance.word} {utterance.speaker}").split()) != 2 + len(utterance.words):
        raise InputError(f"{where} has a space in its id or speaker")
    if len(utterance.id.encode(errors="replace")) > MAX_ID_BYTES:
        raise InputError(f"{where} has an id of over {MAX_ID_BYTES} bytes")
    if _UNPRINTABLE.search(names) or (utterance.video and _UNPRINTABLE.search(utterance.video.path)):
        raise InputError(f"{where!r} has a name with a control character, or one that is not UTF-8")
