"""Recordings from several microphones: one file for each, or the channels of one file."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from wordfuse.corpus.audio import read_channels
from wordfuse.corpus.settings import MAX_MICROPHONES, MAX_UTTERANCE_SECONDS
from wordfuse.corpus.utterance import Clip, Fault, Utterance
from wordfuse.errors import InputError, fault_list, some

Found = Sequence[Utterance | Fault]

_NUMBER = r"(?:mic|microphone|ch|channel)[-_ ]?(\d+)"
_NUMBERED = re.compile(rf"(.+?)[-_.]+{_NUMBER}", re.IGNORECASE)
SAMPLED_FILES = 25


def microphone_folders(corpus: Path) -> dict[int, Path]:
    """`mic1/`, `mic2/` and so on, if the corpus is one copy for each microphone."""
    matches = ((re.fullmatch(_NUMBER, path.name, re.IGNORECASE), path) for path in corpus.glob("*/"))
    folders = {int(match[1]): path for match, path in matches if match}
    return dict(sorted(folders.items())) if len(folders) > 1 else {}


def on_microphone(item: Utterance | Fault, number: int) -> Utterance | Fault:
    """With the ending that `join_files` knows, in place of any such ending."""
    return replace(item, id=f"{_plain(item.id)}-mic{number}") if isinstance(item, Utterance) else item


def _plain(id_: str) -> str:
    return match[1] if (match := _NUMBERED.fullmatch(id_)) else id_


def check_same_lists(lists: Mapping[Path, Found]) -> None:
    """For data dirs, where a recording that is lost can still be listed."""
    ids = {folder.name: {_plain(item.id) for item in found} for folder, found in lists.items()}
    everything = set().union(*ids.values())
    if faults := [f"{name} lacks {some(sorted(everything - own))}" for name, own in ids.items() if own != everything]:
        remedy = "List every utterance for every microphone. A file that does not exist counts as an absence."
        raise fault_list("the microphones list different utterances", faults, remedy)


def join_files(found: Found) -> list[Utterance | Fault]:
    """Utterances whose ids differ only in an ending such as `-mic2` become one. The microphones keep their order."""
    groups: dict[str, list[tuple[int, Utterance]]] = {}
    others: list[Utterance | Fault] = []
    for item in found:
        if isinstance(item, Utterance) and (match := _NUMBERED.fullmatch(item.id)):
            groups.setdefault(match[1], []).append((int(match[2]), item))
        else:
            others.append(item)
    numbers = sorted({number for group in groups.values() for number, _ in group})
    if len(numbers) < 2 or len(groups) < sum(isinstance(item, Utterance) for item in others):
        return list(found)
    _check_count(len(numbers))
    # Two microphones that each have what the other lacks may be naming the same utterances differently.
    lonely = {group[0][0] for group in groups.values() if len(group) == 1}
    least = 2 if len(lonely) > 1 else len(numbers) / 2
    joined: list[Utterance | Fault] = [
        item if isinstance(item, Fault) else Fault(item.id, "its name does not end in a microphone, as the others do")
        for item in others
    ]
    for id_, group in groups.items():
        heard, first = dict(group), group[0][1]
        if len(heard) < len(group):
            joined.append(Fault(id_, "one of its microphones is listed twice"))
        elif len({(u.word, u.speaker) for u in heard.values()}) > 1:
            joined.append(Fault(id_, "its microphones disagree on the word or the speaker"))
        elif len(heard) < least:
            joined.append(Fault(id_, f"the microphones disagree: only {some([f'mic{k}' for k in heard])} has it"))
        else:
            clips = tuple(heard[number].audio if number in heard else None for number in numbers)
            video = next((u.video for u in heard.values() if u.video), None)
            joined.append(replace(first, id=id_, audio=None, video=video, microphones=clips))
    return joined


def split_channels(found: Found, least: int) -> Iterator[Utterance | Fault]:
    """If most files have the same number of channels, and at least `least`, each channel is a microphone.

    The sound of a video is never taken so, nor are channels that are copies of each other.
    """
    clips = [u.audio for u in found if isinstance(u, Utterance) and u.audio and not _is_soundtrack(u)]
    counts = Counter(map(_channels, clips[:: len(clips) // SAMPLED_FILES + 1]))
    count = counts.most_common(1)[0][0] if counts else 1
    if count >= least:
        _check_count(count)
    for item in found:
        if count >= least and isinstance(item, Utterance) and item.audio:
            channels = tuple(replace(item.audio, channel=(index, count)) for index in range(count))
            yield replace(item, audio=None, microphones=channels)
        else:
            yield item


def _is_soundtrack(utterance: Utterance) -> bool:
    return bool(utterance.audio and utterance.video and utterance.audio.path == utterance.video.path)


def _channels(clip: Clip) -> int:
    with suppress(InputError, OSError):  # reported later, with all the other faults
        channels = read_channels(clip, MAX_UTTERANCE_SECONDS)[0]
        return 1 if (channels == channels[:, :1]).all() else channels.shape[1]
    return 0


def _check_count(count: int) -> None:
    if count > MAX_MICROPHONES:
        raise InputError(f"the corpus has {count:,} microphones, and the limit is {MAX_MICROPHONES}.")
