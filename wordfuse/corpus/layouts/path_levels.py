"""Which part of the recordings' paths is the word: a level of folders, or a part of the files' names."""

import re
import shlex
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

from wordfuse.corpus.layouts.reading import Reading
from wordfuse.corpus.layouts.roles import GROUP, OCCASION, SPEAKER, SPEAKER_CODE, all_match, usual_words
from wordfuse.corpus.names import name_key
from wordfuse.errors import InputError, some

NAME_PARTS = 3  # that could be the word
_NUMBERS_AROUND = re.compile(r"^\d+[-_ .]+|[-_ .]*(take[-_ ]?)?\(?\d+\)?$", re.IGNORECASE)


@dataclass(frozen=True)
class Level:
    values: Sequence[str | None]  # for each recording
    depth: int | None  # among the folders; None for a part of the file's name

    @cached_property
    def names(self) -> set[str]:
        return {name_key(value) for value in set(self.values) if value}

    @property
    def varies(self) -> bool:
        return len(self.names) > 1 and self.values.count(None) < len(self.values) / 2

    def __str__(self) -> str:
        return some(sorted(filter(None, set(self.values))), 3)


def folder_levels(folders: Sequence[Sequence[str]]) -> list[Level]:
    depths = range(max(map(len, folders), default=0))
    return [Level([path[depth] if depth < len(path) else None for path in folders], depth) for depth in depths]


def choose_words(levels: Sequence[Level], stems: Sequence[str], speakers: Level, reading: Reading) -> Level | None:
    """`speakers` are those that are known already. None if nothing in the paths could be the word."""
    folders = [level for level in levels if level.varies]
    in_names, leading = [level for level in _name_levels(stems) if level.varies], _leading(stems)
    for known in reading.vocabulary, reading.lexicon, reading.known:
        keys = set(map(name_key, known))
        if matching := [level for level in folders if level.names & keys]:
            covered = [level for level in matching if level.names <= keys]
            return _among([level for level in covered if level.names == keys] or covered or matching, speakers)
        if matching := [level for level in [*in_names, leading] if len(level.names & keys) > 1]:
            return max(matching, key=lambda level: sum(name_key(value or "") in keys for value in level.values))
    named = next((part for part in in_names if usual_words(part.names) > max(1, len(part.names) / 2)), None)
    if not folders:
        return named
    level = _among(folders, speakers)
    are_speakers = all_match(SPEAKER, level.names)
    if are_speakers and (words := named or next((part for part in in_names if _recur(part, level)), None)):
        return words
    if named and not usual_words(level.names) and _recur(named, level):
        if usual_words(named.names) > 2 or _follows(level, speakers):  # left and right may be microphones
            return named
        raise _ambiguous([level, named])
    if _are_padded(level) and all(re.match(rf"\d_{n}_", stem) for n, stem in zip(level.values, stems, strict=True)):
        raise _ambiguous([level, leading])  # as in AudioMNIST's <speaker>/<digit>_<speaker>_<take>
    if are_speakers:
        raise InputError(
            f"the folders {level} seem to be speakers, and nothing names the words. Give a list of path, word and "
            f"speaker; or if these are the words: {_vocabulary_option(level)}"
        )
    return level


def choose_any_words(levels: Sequence[Level], stems: Sequence[str], speakers: Level, reading: Reading) -> Level | None:
    """Like `choose_words`, for an export's new recordings, which may all be of one word, known or not."""
    keys = set(map(name_key, reading.vocabulary or reading.known))
    whole, *parts = *_name_levels(stems), _leading(stems)
    # One known word in a part of the names may be chance, as in go-team-meeting.wav, unless such parts repeat.
    parts = [part for part in parts if len(part.names & keys) > 1 or len(part.names) <= max(len(stems) / 2, 1)]
    matching = [level for level in [*reversed(levels), whole, *parts] if level.names & keys]
    if any(len(level.names & keys) > 1 or (level.varies and level.depth is not None) for level in matching):
        return choose_words(levels, stems, speakers, reading) or matching[0]
    if matching:
        return matching[0]
    possible = [level for level in levels if not (_is_no_person(level) or all_match(SPEAKER, level.names))]
    # Talk is often filed by speaker or by day, and those folders are no words.
    words = choose_words(levels if possible else [], stems, speakers, reading)
    return words or next((level for level in reversed(possible) if None not in level.values), None)


def choose_speakers(levels: Sequence[Level], words: Level, stems: Sequence[str]) -> Level | None:
    """Folders above the words are the speakers, unless they could as well be rooms or sessions of the same people."""
    above = [level for level in levels[: words.depth] if level.varies and None not in level.values]
    if named := [level for level in above if all_match(SPEAKER, level.names) or all_match(SPEAKER_CODE, level.names)]:
        return named[0]
    others = [level for level in levels if level.varies and level is not words and not _is_no_person(level)]
    if len(others) != 1 or others[0] not in above or not _recur(words, others[0]):
        return None
    unnumbered = [bare for name in others[0].names if (bare := re.sub(r"[\W\d_]+$", "", name))]
    if len(set(unnumbered)) < len(unnumbered):
        return None  # anna_day1 and anna_day2
    for stem, word, speaker in zip(stems, words.values, others[0].values, strict=True):
        rest = name_key(stem).replace(name_key(word or ""), "").replace(name_key(speaker or ""), "")
        if not (re.fullmatch(r"[\W\d_]*", rest) or OCCASION.fullmatch(stem) or OCCASION.fullmatch(rest.strip("-_"))):
            return None  # the file's name may hold the real speaker
    return others[0]


def _name_levels(stems: Sequence[str]) -> list[Level]:
    """The name without the number of its take, and each of its first parts. Numbers there are never words."""
    parts = [[part for part in re.split(r"[-_ .]+", stem) if not part.isdecimal()] for stem in stems]
    choices = [[_NUMBERS_AROUND.sub("", stem) or None for stem in stems]]
    choices += [[name[index] if index < len(name) else None for name in parts] for index in range(NAME_PARTS)]
    return [Level(values, None) for values in choices]


def _leading(stems: Sequence[str]) -> Level:
    return Level([stem.partition("_")[0] for stem in stems], None)


def _among(levels: Sequence[Level], speakers: Level) -> Level:
    """Each test narrows the choice, the surest first."""
    tests: list[Callable[[Level], bool]] = [
        lambda level: not (_is_no_person(level) or all_match(SPEAKER, level.names)),
        lambda level: usual_words(level.names) > min(2, len(level.names) - 1),
        lambda level: not _follows(level, speakers),
        lambda level: not (all_match(SPEAKER_CODE, level.names) or _are_padded(level)),
        # Words recur, so folders that are each found under one parent alone are none.
        lambda level: all(_recur(level, outer) for outer in levels[: levels.index(level)]),
    ]
    left = list(levels)
    for test in tests:
        left = list(filter(test, left)) or left
    if len(left) > 1:
        raise _ambiguous(left)
    return left[0]


def _is_no_person(level: Level) -> bool:
    return all_match(OCCASION, level.names) or all_match(GROUP, level.names)


def _are_padded(level: Level) -> bool:
    """Numbers such as 07 count things, whereas 10 and 20 may be spoken."""
    return all(map(str.isdecimal, level.names)) and any(re.match(r"0\d", name) for name in level.names)


def _recur(level: Level, parents: Level) -> bool:
    """Whether a name there is found under several parents."""
    pairs = set(zip(level.values, parents.values, strict=True))
    return len({(name_key(name), name_key(parent)) for name, parent in pairs if name and parent}) > len(level.names)


def _follows(level: Level, speakers: Level) -> bool:
    """Whether each speaker has one value there, and several recordings."""
    return speakers.varies and len(speakers.names) < len(speakers.values) and not _recur(speakers, level)


def _vocabulary_option(level: Level) -> str:
    words = sorted(level.names)
    return "--set " + shlex.quote(f"corpus.vocabulary={' '.join(words if len(words) <= 50 else [*words[:3], '...'])}")


def _ambiguous(levels: Sequence[Level]) -> InputError:
    choices = [
        f"  {'the files named' if level.depth is None else 'the folders'} {level}: {_vocabulary_option(level)}"
        for level in levels
    ]
    question = "the paths do not show which of these are the words. Say which, or give a list:"
    return InputError("\n".join([question, *choices]))
