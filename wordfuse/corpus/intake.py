"""Opening every recording of a corpus: checking it, and storing its audio and features in one form."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path

from wordfuse.corpus.archive import ArchiveWriter, read_features
from wordfuse.corpus.audio import is_silent, read_speech, wav_path, write_wav
from wordfuse.corpus.utterance import Clip, Fault, Utterance
from wordfuse.corpus.video import check_video
from wordfuse.digests import digest, file_digest
from wordfuse.errors import InputError, describe

MAX_ID_BYTES = 200


@dataclass
class Intake:
    utterances: list[Utterance] = field(default_factory=list)
    faults: list[Fault] = field(default_factory=list)
    digests: dict[str, str] = field(default_factory=dict)  # of each utterance's audio and of its video


def take_in(found: Sequence[Utterance | Fault], rate: int, folder: Path) -> Intake:
    """Audio goes to `folder`/wav as mono 16-bit files at `rate`, supplied features to `folder`/feats.ark."""
    intake = Intake(faults=[item for item in found if isinstance(item, Fault)])
    utterances = sorted((item for item in found if isinstance(item, Utterance)), key=lambda utterance: utterance.id)
    has_audio = any(utterance.audio for utterance in utterances)
    has_features = not has_audio and any(utterance.features for utterance in utterances)
    # Ids name files, and macOS does not tell capitals from small letters.
    twins = Counter(utterance.id.casefold() for utterance in utterances)
    widths: dict[str, int] = {}
    video_digest = cache(file_digest)

    def take(utterance: Utterance, archive: ArchiveWriter) -> None:
        audio = features = duration = None
        sound = picture = "-"
        if utterance.video:
            duration = check_video(utterance.video)
            picture = digest([video_digest(utterance.video.path), utterance.video.start, utterance.video.end])
        if has_audio and utterance.audio:
            samples = read_speech(utterance.audio, rate)
            if is_silent(samples) and not utterance.video:  # with video, the lips can still be read
                raise InputError(f"{utterance.audio.path} is silent")
            path = wav_path(folder, utterance.id)
            write_wav(path, samples, rate)
            audio, duration, sound = Clip(str(path)), len(samples) / rate, file_digest(path)
        elif has_features and utterance.features:
            frames = read_features(utterance.features)
            features, sound = archive.write(utterance.id, frames), digest(frames.tobytes())
            widths[utterance.id] = frames.shape[1]
        elif has_audio or has_features or not utterance.video:
            raise InputError("has no audio")
        intake.utterances.append(replace(utterance, audio=audio, features=features, duration=duration))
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
    if has_features:
        usual = max(Counter(widths.values()).items(), key=lambda pair: pair[1], default=(0, 0))[0]
        odd = {id_: width for id_, width in widths.items() if width != usual}
        intake.faults += [Fault(id_, f"has {width} features a frame, the others {usual}") for id_, width in odd.items()]
    else:
        (folder / "feats.ark").unlink()
    intake.faults.sort(key=lambda fault: fault.id)
    return intake


def _check_names(utterance: Utterance, twins: int) -> None:
    source = utterance.audio or utterance.video
    where = source.path if source else utterance.features
    if twins > 1:
        raise InputError(f"{where} shares its id with another recording")
    if not (utterance.id and utterance.word and utterance.speaker):
        raise InputError(f"{where} lacks an id, a word or a speaker")
    if len(utterance.id.encode(errors="replace")) > MAX_ID_BYTES:
        raise InputError(f"{where} has an id of over {MAX_ID_BYTES} bytes")
    listed = [utterance.id, utterance.word, utterance.speaker, utterance.video.path if utterance.video else ""]
    if any(re.search(r"[\x00-\x1f\ud800-\udfff]", name) for name in listed):
        raise InputError(f"{where!r} has a name with a control character, or one that is not UTF-8")
