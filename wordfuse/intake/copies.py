"""Recordings that a corpus has twice. One on each side of a split would test a model on what it was trained on."""

import operator
import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field

from wordfuse.arrays import Array
from wordfuse.corpus.archive import read_features
from wordfuse.corpus.layouts.ids import MARK_LENGTH
from wordfuse.corpus.utterance import Fault, Utterance
from wordfuse.errors import InputError
from wordfuse.intake import likeness
from wordfuse.intake.take_in import Intake
from wordfuse.media.audio import read_speech
from wordfuse.media.video import read_video

_COPY_MARK = re.compile(rf"(-[0-9a-f]{{{MARK_LENGTH}}}|[-_.]*(\(\d\)|copy_?\d?))+$", re.IGNORECASE)

Pair = tuple[str, str]


@dataclass
class Copies:
    originals: dict[str, str] = field(default_factory=dict)  # for each id to leave out, the one that is used
    people: dict[str, str] = field(default_factory=dict)  # one name for the speakers who share recordings
    faults: list[Fault] = field(default_factory=list)  # one recording under two words


class Groups(dict[str, set[str]]):
    """For each name that has been joined to others, all of those, directly or not."""

    def join(self, pairs: Iterable[Pair], only_if: Callable[[str, str], bool] = operator.ne) -> None:
        for first, second in pairs:
            if second not in self.get(first, ()) and only_if(first, second):
                members, added = self.setdefault(first, {first}), self.get(second, {second})
                members |= added
                self.update(dict.fromkeys(added, members))

    def distinct(self) -> list[list[str]]:
        return sorted(map(sorted, {id(members): members for members in self.values()}.values()))


def find_copies(intake: Intake) -> Copies:
    utterances = {utterance.id: utterance for utterance in intake.utterances}
    recordings = Counter(utterance.speaker for utterance in intake.utterances)

    def speaker_rank(speaker: str) -> tuple[int, int, str]:
        """A copy's name is mostly the original's with something added."""
        return -recordings[speaker], len(speaker), speaker

    copies, speakers = Copies(), Groups()
    for ids in _same_recordings(intake, utterances).distinct():
        group = [utterances[id_] for id_ in ids]
        original, *others = sorted(group, key=lambda u: (not u.video, speaker_rank(u.speaker), len(u.id)))
        if rival := next((copy for copy in others if copy.word != original.word), None):
            for copy in group:
                other = rival if copy.word == original.word else original
                cause = f"is labelled {copy.word}, and is the same recording as {other.id}"
                copies.faults.append(Fault(copy.id, f"{cause}, which is labelled {other.word}"))
        copies.originals |= {copy.id: original.id for copy in others}
        speakers.join((original.speaker, copy.speaker) for copy in others)
    for names in speakers.distinct():
        copies.people |= dict.fromkeys(names, min(names, key=speaker_rank))
    return copies


def _same_recordings(intake: Intake, utterances: Mapping[str, Utterance]) -> Groups:
    """By their sound or supplied features; by their video if it is one file's, or all that they have."""

    def stored(id_: str) -> Array:
        utterance = utterances[id_]
        return read_speech(utterance.audio, intake.rate) if utterance.audio else read_features(utterance.features or "")

    def same_stored(first: str, second: str) -> bool:
        if not utterances[first].audio:
            return likeness.same_frames(stored(first), stored(second))
        different_bits = likeness.distance(intake.prints[first], intake.prints[second])
        return likeness.same_sound(stored(first), stored(second), intake.rate, different_bits)

    def pictures(id_: str) -> Array:
        video = utterances[id_].video
        assert video
        return likeness.thumbnails(read_video(video).frames)

    groups, digests = Groups(), {id_: line.split() for id_, line in intake.digests.items()}
    groups.join(_sharing({id_: digests[id_][1] for id_, utterance in utterances.items() if utterance.video}))
    groups.join(equal := _sharing({id_: digests[id_][0] for id_ in intake.prints}))
    repeats = {later for _, later in equal}
    groups.join(_alike({id_: bits for id_, bits in intake.prints.items() if id_ not in repeats}), same_stored)
    # Such as a.wav, a.mp3 and a (1).mp3.
    namesakes = _sharing({id_: _COPY_MARK.sub("", id_) for id_ in intake.prints if utterances[id_].audio})
    groups.join(namesakes, lambda first, second: likeness.near_sound(stored(first), stored(second), intake.rate))
    mute = {}
    for id_ in sorted(utterances.keys() - intake.prints.keys()):
        with suppress(InputError):  # stage 4 reports a video that cannot be decoded
            mute[id_] = likeness.frames_print(pictures(id_))
    groups.join(_alike(mute), lambda first, second: likeness.same_frames(pictures(first), pictures(second)))
    return groups


def _sharing(keys: Mapping[str, str]) -> list[Pair]:
    """The first id that has a key, with each later one that has it too."""
    firsts = {key: id_ for id_, key in sorted(keys.items(), reverse=True)}
    return [(firsts[key], id_) for id_, key in keys.items() if firsts[key] != id_]


def _alike(prints: Mapping[str, bytes]) -> list[Pair]:
    ids = list(prints)
    return [(ids[first], ids[second]) for first, second in likeness.candidates(list(prints.values()))]
