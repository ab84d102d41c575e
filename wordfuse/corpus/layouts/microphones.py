"""Recordings from several microphones: one file for each, or the channels of one file."""

import re
from collections import Counter
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from wordfuse.corpus.files import find_files, is_recording
from wordfuse.corpus.settings import MAX_MICROPHONES
from wordfuse.corpus.utterance import Clip, Fault, Found, Utterance, faults_in, utterances_in
from wordfuse.errors import InputError, fault_list, some
from wordfuse.media.audio import read_channels
from wordfuse.media.clip import MAX_UTTERANCE_SECONDS

_NUMBER = r"mic(?:rophone)?[-_ ]?(\d+)"
# Anywhere in an id; or, since words may be called so too, `ch2` at its end.
_IN_ID = re.compile(rf"(?:^|[-_.]+){_NUMBER}(?=$|[-_.])|[-_.]+ch(?:annel)?[-_]?(\d+)$", re.IGNORECASE)
SAMPLED_FILES = 25


def microphone_folders(corpus: Path) -> dict[int, Path]:
    """`mic1/`, `mic2/` and so on, if the corpus is one copy for each microphone, perhaps within a lone top folder."""
    folders = [path for path in corpus.glob("[!.]*/") if path.name != "__MACOSX"]
    if len(folders) == 1 and not folders[0].is_symlink():
        return microphone_folders(folders[0])
    numbered = {int(match[1]): path for path in folders if (match := re.fullmatch(_NUMBER, path.name, re.IGNORECASE))}
    others = (path for path in folders if path not in numbered.values())
    if len(numbered) < 2 or any(is_recording(file) for path in others for file in find_files(path)):
        return {}
    return dict(sorted(numbered.items()))


def _plain(id_: str) -> str:
    return _IN_ID.sub("", id_).lstrip("-_.")


def _number(utterance: Utterance) -> int | None:
    word_looks_like_one = _IN_ID.search(f"-{utterance.word}")
    match = _IN_ID.search(utterance.id.replace(utterance.word, "") if word_looks_like_one else utterance.id)
    return int(match[1] or match[2]) if match else None


def join_folders(folders: Mapping[int, Path], read: Callable[[Path], Found]) -> list[Utterance | Fault]:
    """Of `microphone_folders`. Data dirs must agree, since a recording that is lost can still be listed."""
    lists = {number: read(folder) for number, folder in folders.items()}
    ids = {folders[number].name: {_plain(item.id) for item in found} for number, found in lists.items()}
    everything = set().union(*ids.values())
    faults = [f"{name} lacks {some(sorted(everything - has))}" for name, has in ids.items() if has != everything]
    if faults and all((folder / "wav.scp").is_file() for folder in folders.values()):
        remedy = "List every utterance for every microphone. A file that does not exist counts as an absence."
        raise fault_list("the microphones list different utterances", faults, remedy)
    numbered = [replace(u, id=f"{_plain(u.id)}-mic{k}") for k, found in lists.items() for u in utterances_in(found)]
    return join_files([*numbered, *(fault for found in lists.values() for fault in faults_in(found))])


def join_files(found: Found) -> list[Utterance | Fault]:
    """Utterances whose ids differ only in a part such as `-mic2` become one."""
    groups: dict[str, list[tuple[int, Utterance]]] = {}
    unnumbered = []
    for utterance in utterances_in(found):
        if (number := _number(utterance)) is None:
            unnumbered.append(Fault(utterance.id, "its name has no microphone, as the others have"))
        else:
            groups.setdefault(_plain(utterance.id), []).append((number, utterance))
    numbers = sorted({number for group in groups.values() for number, _ in group})
    if len(numbers) < 2 or len(groups) < len(unnumbered):
        return list(found)
    _check_count(len(numbers))
    # Two microphones that each have what the other lacks may be naming the same utterances differently.
    lonely = {group[0][0] for group in groups.values() if len(group) == 1}
    least = 2 if len(lonely) > 1 else len(numbers) / 2
    if numbers[0] and numbers[-1] <= min(2 * len(numbers), MAX_MICROPHONES):  # one without files keeps its number
        numbers = list(range(1, numbers[-1] + 1))
    joined: list[Utterance | Fault] = [*faults_in(found), *unnumbered]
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


def usual_channels(found: Found) -> int:
    """Of most files. The sound of a video does not count, nor do channels that are copies of each other."""
    clips = [u.audio for u in utterances_in(found) if u.audio and not (u.video and u.video.path == u.audio.path)]
    counts = Counter(map(_channels, clips[:: len(clips) // SAMPLED_FILES + 1]))
    return counts.most_common(1)[0][0] if counts else 1


def split_channels(utterance: Utterance, count: int) -> Utterance:
    """With each of `count` channels as a microphone."""
    _check_count(count)
    if not utterance.audio:
        return utterance
    channels = tuple(replace(utterance.audio, channel=(index, count)) for index in range(count))
    return replace(utterance, audio=None, microphones=channels)


def _channels(clip: Clip) -> int:
    with suppress(InputError, OSError):  # reported later, with all the other faults
        channels = read_channels(clip, MAX_UTTERANCE_SECONDS)[0]
        return 1 if (channels == channels[:, :1]).all() else channels.shape[1]
    return 0


def _check_count(count: int) -> None:
    if count > MAX_MICROPHONES:
        raise InputError(f"the corpus has {count:,} microphones, and the limit is {MAX_MICROPHONES}.")
