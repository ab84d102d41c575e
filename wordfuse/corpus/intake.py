"""Opening every recording of a corpus: checking it, and storing its audio and features in one form."""

import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path

import numpy as np

from wordfuse.arrays import Array
from wordfuse.corpus.archive import ArchiveWriter, read_features
from wordfuse.corpus.audio import NoSamplesError, is_silent, stored_as
from wordfuse.corpus.likeness import SoundPrints, frames_print
from wordfuse.corpus.pauses import count_takes, trimmed_together
from wordfuse.corpus.rates import read_speech_and_rate
from wordfuse.corpus.settings import CorpusSettings
from wordfuse.corpus.utterance import UNKNOWN, Clip, Fault, Utterance
from wordfuse.corpus.video import check_video
from wordfuse.digests import digest, file_digest
from wordfuse.errors import InputError, describe

MAX_ID_BYTES = 200
_UNPRINTABLE = re.compile(r"[\x00-\x1f\ud800-\udfff]")
SEVERAL_TAKES = (
    "seems to hold {} takes: cut it with utils/split_takes.py, or if it is one, use --set corpus.long_pauses=true"
)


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


def take_in(found: Sequence[Utterance | Fault], settings: CorpusSettings, folder: Path) -> Intake:
    """Audio goes to `folder`/wav as mono 16-bit files without long silences, supplied features to `folder`/feats.ark.

    Several microphones go to `folder`/mic<k>/wav, with silence for one that is absent.
    """
    intake = Intake(settings.hertz, faults=[item for item in found if isinstance(item, Fault)])
    utterances = sorted((item for item in found if isinstance(item, Utterance)), key=lambda utterance: utterance.id)
    microphones = max((len(utterance.microphones) for utterance in utterances), default=0)
    has_audio = bool(microphones) or any(utterance.audio for utterance in utterances)
    rate = settings.hertz
    has_features = not has_audio and any(utterance.features for utterance in utterances)
    # Ids name files, and macOS does not tell capitals from small letters.
    twins = Counter(utterance.id.casefold() for utterance in utterances)
    widths: dict[str, int] = {}
    video_ends: dict[str, float] = {}
    video_digest, prints = cache(file_digest), SoundPrints(rate)

    def take(utterance: Utterance, archive: ArchiveWriter) -> None:
        audio = features = duration = None
        sound, video = "-", utterance.video
        if video:
            duration = check_video(video)
            video_ends[utterance.id] = video.start + duration
        if microphones:
            recorded, rates, absent = _read_microphones(utterance, microphones, settings)
            recorded, video = _trimmed(recorded, video, rate)
            heard = [stored_as(utterance, samples, rate, folder / f"mic{k}") for k, samples in enumerate(recorded, 1)]
            intake.heard[utterance.id], intake.absent[utterance.id] = heard, absent
            intake.rates |= {copy.audio: hertz for copy, hertz in zip(heard, rates, strict=True) if copy.audio}
            first = next((copy for number, copy in enumerate(heard, 1) if number not in absent), heard[0])
            audio, duration = first.audio, first.duration
            if len(absent) < microphones:
                prints.add(utterance.id, recorded[heard.index(first)])
            sound = digest([file_digest(copy.audio.path) for copy in heard if copy.audio])
        elif has_audio and utterance.audio:
            samples, recorded_rate = read_speech_and_rate(utterance.audio, rate)
            if is_silent(samples) and not utterance.video:  # with video, the lips can still be read
                raise InputError(f"{utterance.audio.path} is silent")
            _check_one_take(utterance, samples, settings)
            (samples,), video = _trimmed([samples], video, rate)
            audio, duration = stored_as(utterance, samples, rate, folder).audio, len(samples) / rate
            assert audio
            if not is_silent(samples):
                prints.add(utterance.id, samples)
            sound, intake.rates[audio] = digest(samples.tobytes()), recorded_rate
        elif has_features and utterance.features:
            frames = read_features(utterance.features)
            features, sound = archive.write(utterance.id, frames), digest(frames.tobytes())
            widths[utterance.id], intake.prints[utterance.id] = frames.shape[1], frames_print(frames)
        elif has_audio or has_features or not utterance.video:
            raise InputError("has no audio")
        intake.utterances.append(
            replace(utterance, audio=audio, video=video, features=features, duration=duration, microphones=())
        )
        if audio and intake.rates[audio] < rate:  # it decides which noise is added
            sound = digest([sound, intake.rates[audio]])
        picture = digest([video_digest(video.path), video.start, video.end]) if video else "-"
        intake.digests[utterance.id] = f"{sound} {picture}"

    with ArchiveWriter(folder / "feats.ark") as archive:
        for utterance in utterances:
            try:
                _check_names(utterance, twins[utterance.id.casefold()])
                take(utterance, archive)
            except (InputError, OSError) as error:
                if isinstance(error, OSError) and not isinstance(error, FileNotFoundError | PermissionError):
                    raise  # such as a full disk, which is no fault of the recording
                intake.faults.append(Fault(utterance.id, describe(error)))
    intake.prints |= prints.finish()
    if has_features:
        usual = max(Counter(widths.values()).items(), key=lambda pair: pair[1], default=(0, 0))[0]
        odd = {id_: width for id_, width in widths.items() if width != usual}
        intake.faults += [Fault(id_, f"has {width} features a frame, the others {usual}") for id_, width in odd.items()]
    else:
        (folder / "feats.ark").unlink()
    if any(u.video and (u.video.start or u.video.end is not None) for u in intake.utterances):
        intake.utterances = [_with_video_end(u, video_ends) for u in intake.utterances]
    intake.faults.sort(key=lambda fault: fault.id)
    return intake


def _with_video_end(utterance: Utterance, ends: Mapping[str, float]) -> Utterance:
    """For `video_segments`, which lists all videos if one is cut."""
    if utterance.video and utterance.video.end is None:
        return replace(utterance, video=replace(utterance.video, end=ends[utterance.id]))
    return utterance


def _trimmed(recorded: Sequence[Array], video: Clip | None, rate: int) -> tuple[list[Array], Clip | None]:
    """Each microphone's samples, and the video, without the same long silences."""
    kept = trimmed_together(recorded, rate)
    if video and any(kept.start or kept.stop < len(samples) for samples in recorded if not is_silent(samples)):
        video = replace(video, start=video.start + kept.start / rate, end=video.start + kept.stop / rate)
    return [samples[kept] if len(samples) > kept.start else samples for samples in recorded], video


def _read_microphones(
    utterance: Utterance, count: int, settings: CorpusSettings
) -> tuple[Sequence[Array], Sequence[int], list[int]]:
    """Each one's samples and recorded rate, and the numbers of those that are absent."""
    if len(utterance.microphones) != count:
        raise InputError(f"has {len(utterance.microphones)} microphones, and others have {count}")
    recorded, rates = zip(*(_heard(clip, settings.hertz) for clip in utterance.microphones), strict=True)
    absent = [number for number, samples in enumerate(recorded, 1) if is_silent(samples)]
    _check_one_take(utterance, max(recorded, key=np.var), settings)
    if len(absent) == count and not utterance.video:
        path = next((clip.path for clip in utterance.microphones if clip), "")
        raise InputError(f"{path} is missing or silent, and so are its other microphones")
    return recorded, rates, absent


def _heard(clip: Clip | None, rate: int) -> tuple[Array, int]:
    """Silence, from a microphone that left no file or an empty one."""
    if clip and (clip.piped or (Path(clip.path).exists() and Path(clip.path).stat().st_size)):
        with suppress(NoSamplesError):
            return read_speech_and_rate(clip, rate)
    return np.zeros(rate // 10, np.float32), rate


def _check_one_take(utterance: Utterance, samples: Array, settings: CorpusSettings) -> None:
    if not settings.long_pauses and utterance.word != UNKNOWN and (takes := count_takes(samples, settings.hertz)) > 1:
        path = next(clip.path for clip in (utterance.audio, *utterance.microphones) if clip)
        raise InputError(f"{path} {SEVERAL_TAKES.format(takes)}")


def _check_names(utterance: Utterance, twins: int) -> None:
    source = utterance.audio or next(filter(None, utterance.microphones), utterance.video)
    where = source.path if source else utterance.features
    if twins > 1:
        raise InputError(f"{where} shares its id with another recording")
    if not (utterance.id and utterance.word and utterance.speaker):
        raise InputError(f"{where} lacks an id, a word or a speaker")
    if len(f"{utterance.id} {utterance.word} {utterance.speaker}".split()) != 3:
        raise InputError(f"{where} has a space in its id, word or speaker")
    if len(utterance.id.encode(errors="replace")) > MAX_ID_BYTES:
        raise InputError(f"{where} has an id of over {MAX_ID_BYTES} bytes")
    listed = [utterance.id, utterance.word, utterance.speaker, utterance.video.path if utterance.video else ""]
    if _UNPRINTABLE.search("".join(listed)):
        raise InputError(f"{where!r} has a name with a control character, or one that is not UTF-8")
