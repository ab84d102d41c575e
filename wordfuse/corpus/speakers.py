"""Finding the speakers in the paths with `speaker_pattern`, and seeing that what it finds are speakers."""

import os
import re
import shlex
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypeGuard

from wordfuse.corpus.names import name_key
from wordfuse.corpus.reading import Reading
from wordfuse.corpus.roles import GROUP, OCCASION, SPEAKER, SPEAKER_CODE, all_match, are_sides, side_of
from wordfuse.corpus.utterance import NOBODY, Fault, Utterance
from wordfuse.errors import InputError, counted, some
from wordfuse.textfiles import composed, token

# The first, second and last part of a file's name, and the nearest two folders.
USUAL_PATTERNS = (
    r"([^/_]+)_[^/]*$",
    r"_([^/_.]+)\.[^/.]*$",
    r"(?:^|/)[^/_]*_([^/_]+)_[^/]*$",
    r"([^/]+)/[^/]*$",
    r"([^/]+)/[^/]+/[^/]*$",
)
FEWEST_TO_JUDGE = 4  # speakers
_COUNT = re.compile(r"[a-z]?\d+(st|nd|rd|th|[a-z])?|[a-z]")  # 01, v2, 3rd or b


def find_speaker(pattern: str, path: str) -> str | None:
    """The group called `speaker`, else the first group, else all that the pattern matches."""
    try:
        match = re.search(composed(pattern), composed(path))
    except re.error as error:
        raise InputError(f"the speaker pattern is not a regular expression ({error}).") from error
    if not match:
        return None
    return (
        token((match["speaker"] if "speaker" in match.re.groupindex else match[min(match.re.groups, 1)]) or "") or None
    )


def pattern_option(pattern: str) -> str:
    return f"--set {shlex.quote(f'speaker_pattern={pattern}')}"


def with_speakers(found: Iterable[Utterance | Fault], pattern: str, corpus: Path) -> Iterator[Utterance | Fault]:
    """The pattern is searched for in the path below the corpus."""
    for item in found:
        if isinstance(item, Fault) or not (path := _path(item, corpus)):
            yield item
        elif speaker := find_speaker(pattern, path):
            yield replace(item, id=f"{speaker}-{item.id.removeprefix(f'{item.speaker}-')}", speaker=speaker)
        else:
            yield Fault(item.id, f"speaker_pattern finds no speaker in {path}")


def name_speakers(found: Sequence[Utterance | Fault], reading: Reading, corpus: Path) -> list[Utterance | Fault]:
    """By the pattern, where the corpus does not state them."""
    if not (pattern := reading.speaker_pattern):
        return list(found)
    named, matched, differing = list[Utterance | Fault](), [], 0
    for before, after in zip(found, with_speakers(found, pattern, corpus), strict=True):
        if isinstance(before, Utterance) and before.speaker != NOBODY:
            differing += not isinstance(after, Utterance) or name_key(after.speaker) != name_key(before.speaker)
            if reading.speakers_from:
                named.append(before)
                continue
        named.append(after)
        if isinstance(after, Utterance) and (path := _path(after, corpus)):
            matched.append((path, after.word))
    if differing and reading.speakers_from:
        reading.notes.append(f"speaker_pattern is not used, since the speakers are given by {reading.speakers_from}")
    elif differing:
        reading.notes.append(f"speaker_pattern overrides the importer's speaker in {counted(differing, 'recording')}")
    if not matched and (paths := [(p, u.word) for u in found if _is_unnamed(u) and (p := _path(u, corpus))]):
        raise InputError(f"speaker_pattern finds no speaker in any path, such as {paths[0][0]}.{_way_out(paths)}")
    _check(pattern, matched)
    return named


def _is_unnamed(item: Utterance | Fault) -> TypeGuard[Utterance]:
    return isinstance(item, Utterance) and item.speaker == NOBODY


def _path(utterance: Utterance, corpus: Path) -> str | None:
    clip = utterance.audio or utterance.video or next(filter(None, utterance.microphones), None)
    return composed(clip.path.removeprefix(f"{corpus.parent if corpus.is_file() else corpus}/")) if clip else None


def _check(pattern: str, recordings: Sequence[tuple[str, str]]) -> None:
    """`recordings` are paths with their words."""
    if not (doubt := _doubt(pattern, recordings)):
        return
    found = sorted({find_speaker(pattern, path) or "" for path, _ in recordings})
    raise InputError(
        f"speaker_pattern finds {doubt}: {some(found)}. One path is {recordings[0][0]}.{_way_out(recordings)}\n"
        "If those are the speakers, name the group: (?P<speaker>...), or list them in a CSV file."
    )


def _way_out(recordings: Sequence[tuple[str, str]]) -> str:
    """Numbers are never offered, since they are more often takes."""
    for other in USUAL_PATTERNS:
        found = {find_speaker(other, path) for path, _ in recordings}
        names = sorted(name for name in found if name and not name.isdecimal())
        if len(names) == len(found) > 1 and not _doubt(other, recordings):
            return f" For {some(names, 3)}, give: {pattern_option(other)}"
    return " Change the pattern, or drop it with: --set speaker_pattern="


def _doubt(pattern: str, recordings: Sequence[tuple[str, str]]) -> str | None:
    """What the pattern seems to find, if not speakers."""
    heard = [(name_key(find_speaker(pattern, path) or ""), name_key(word), path) for path, word in recordings]
    speakers = {speaker for speaker, _, _ in heard}
    if len(speakers) < 2:
        return None
    if sum(speaker == word for speaker, word, _ in heard) > len(heard) / 2:
        return "the words"
    if "speaker" in re.compile(pattern).groupindex:
        return None
    takes = Counter((speaker, word) for speaker, word, _ in heard)
    if are_sides(speakers):
        return "the sets of a split"
    if all_match(OCCASION, speakers):
        return "takes or dates"
    if len(speakers) >= FEWEST_TO_JUDGE and len(takes) == len(speakers) and len({word for _, word in takes}) > 1:
        return "another speaker in every file" if len(speakers) == len(heard) else "no speaker who says two words"
    if all_match(_COUNT, speakers) and not all_match(SPEAKER_CODE, speakers) and _shared_by_names(heard):
        return "numbers that several names share, as the numbers of takes are"
    if max(takes.values()) == 1 and _are_numbered_names(speakers):
        return "names that end in the number of a take"
    return None


def _shared_by_names(heard: Sequence[tuple[str, str, str]]) -> bool:
    """Whether several names each come with several numbers, which they share or which count a word's files."""
    names, numbers = defaultdict(set), defaultdict(set)
    for number, word, path in heard:
        parts = re.split(r"[\W_]+", os.path.splitext(path)[0].casefold())
        parts = [p for p in parts if not (p.isdecimal() or p in (number, *re.split(r"[\W_]+", word)) or side_of(p))]
        name = tuple(p for p in parts if not (OCCASION.fullmatch(p) or GROUP.fullmatch(p)))
        names[number, word].add(name)
        numbers[name].add(number)
    if len(names) == len(heard):
        return sum(len(several) > 1 for several in numbers.values()) > 2  # two may be m and f
    shared = [sum(len(numbers[name]) > 1 for name in group) > 1 for group in names.values()]
    return sum(shared) > len(shared) / 2


def _are_numbered_names(speakers: set[str]) -> bool:
    matches = [re.fullmatch(r"(\D{3,}?)[-_]?\d+", speaker) for speaker in speakers]
    if not all(matches) or any(SPEAKER.fullmatch(name) or SPEAKER_CODE.fullmatch(name) for name in speakers):
        return False
    return sum(count > 1 for count in Counter(match[1] for match in matches if match).values()) > 1
