"""Recordings that a corpus has twice. One on each side of a split would test a model on what it was trained on."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field

from wordfuse.arrays import Array
from wordfuse.corpus.archive import read_features
from wordfuse.corpus.audio import read_speech
from wordfuse.corpus.ids import MARK_LENGTH
from wordfuse.corpus.intake import Intake
from wordfuse.corpus.likeness import candidates, distance, frames_print, near_sound, same_frames, same_sound, thumbnails
from wordfuse.corpus.utterance import Fault, Utterance
from wordfuse.corpus.video import read_video
from wordfuse.errors import InputError

_COPY_MARK = re.compile(rf"(-[0-9a-f]{{{MARK_LENGTH}}}|[-_.]*(\(\d\)|copy_?\d?))+$", re.IGNORECASE)


@dataclass
class Copies:
    originals: dict[str, str] = field(default_factory=dict)  # for each id to leave out, the one that is used
    people: dict[str, str] = field(default_factory=dict)  # one name for the speakers who share recordings
    faults: list[Fault] = field(default_factory=list)  # one recording under two words


class Groups:
    """Names that have been joined, directly or through others."""

    def __init__(self) -> None:
        self._parents: dict[str, str] = {}

    def root(self, name: str) -> str:
        while (parent := self._parents.get(name, name)) != name:
            self._parents[name] = self._parents[parent]
            name = parent
        return name

    def join(self, first: str, second: str) -> None:
        roots = self.root(first), self.root(second)
        self._parents |= dict.fromkeys(roots, roots[0])

    def of_several(self) -> list[list[str]]:
        members = defaultdict(list)
        for name in sorted(self._parents):
            members[self.root(name)].append(name)
        return [names for names in members.values() if len(names) > 1]


def find_copies(intake: Intake) -> Copies:
    utterances = {utterance.id: utterance for utterance in intake.utterances}
    recordings = Counter(utterance.speaker for utterance in intake.utterances)

    def speaker_rank(speaker: str) -> tuple[int, int, str]:
        """A copy's name is mostly the original's with something added."""
        return -recordings[speaker], len(speaker), speaker

    copies, speakers = Copies(), Groups()
    for ids in _same_recordings(intake, utterances).of_several():
        group = sorted(
            map(utterances.__getitem__, ids), key=lambda u: (not u.video, speaker_rank(u.speaker), len(u.id))
        )
        original, *others = group
        if rival := next((copy for copy in others if copy.word != original.word), None):
            for copy in group:
                other = rival if copy.word == original.word else original
                cause = (
                    f"is labelled {copy.word}, and is the same recording as {other.id}, which is labelled {other.word}"
                )
                copies.faults.append(Fault(copy.id, cause))
        for copy in others:
            copies.originals[copy.id] = original.id
            speakers.join(original.speaker, copy.speaker)
    for names in speakers.of_several():
        copies.people |= dict.fromkeys(names, min(names, key=speaker_rank))
    return copies


def _same_recordings(intake: Intake, utterances: Mapping[str, Utterance]) -> Groups:
    """By their sound or supplied features; by their video if it is one file's, or all that they have."""

    def stored(id_: str) -> Array:
        utterance = utterances[id_]
        return read_speech(utterance.audio, intake.rate) if utterance.audio else read_features(utterance.features or "")

    def same_stored(first: str, second: str) -> bool:
        pair = stored(first), stored(second)
        different_bits = distance(intake.prints[first], intake.prints[second])
        return same_sound(*pair, intake.rate, different_bits) if utterances[first].audio else same_frames(*pair)

    groups, digests = Groups(), {id_: line.split() for id_, line in intake.digests.items()}
    _join_equal(groups, ((id_, digests[id_][1]) for id_, utterance in utterances.items() if utterance.video))
    distinct = _join_equal(groups, ((id_, digests[id_][0]) for id_ in intake.prints))
    _join_alike(groups, {id_: intake.prints[id_] for id_ in distinct}, same_stored)
    namesakes: dict[str, str] = {}  # such as a.wav, a.mp3 and a (1).mp3
    for id_ in sorted(id_ for id_ in intake.prints if utterances[id_].audio):
        first = namesakes.setdefault(_COPY_MARK.sub("", id_), id_)
        if groups.root(first) != groups.root(id_) and near_sound(stored(first), stored(id_), intake.rate):
            groups.join(first, id_)

    def pictures(id_: str) -> Array:
        video = utterances[id_].video
        assert video
        return thumbnails(read_video(video).frames)

    mute = {}
    for id_ in sorted(utterances.keys() - intake.prints.keys()):
        with suppress(InputError):  # stage 4 reports a video that cannot be decoded
            mute[id_] = frames_print(pictures(id_))
    _join_alike(groups, mute, lambda first, second: same_frames(pictures(first), pictures(second)))
    return groups


def _join_equal(groups: Groups, digests: Iterable[tuple[str, str]]) -> list[str]:
    """Returns one id for each digest."""
    firsts: dict[str, str] = {}
    for id_, digest in digests:
        if (first := firsts.setdefault(digest, id_)) != id_:
            groups.join(first, id_)
    return list(firsts.values())


def _join_alike(groups: Groups, prints: Mapping[str, bytes], same: Callable[[str, str], bool]) -> None:
    ids = list(prints)
    for first, second in candidates(list(prints.values())):
        if groups.root(ids[first]) != groups.root(ids[second]) and same(ids[first], ids[second]):
            groups.join(ids[first], ids[second])
