"""Finding the speakers in the paths with `speaker_pattern`, and seeing that what it finds are speakers."""

import os
import re
import shlex
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from wordfuse.corpus.layouts.reading import Reading
from wordfuse.corpus.layouts.roles import GROUP, OCCASION, SPEAKER, SPEAKER_CODE, all_match, are_sides, side_of
from wordfuse.corpus.names import name_key
from wordfuse.corpus.utterance import NOBODY, Fault, Found, Utterance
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
    name = match and match["speaker" if "speaker" in match.re.groupindex else min(match.re.groups, 1)]
    return token(name) if name and name.strip() else None


def name_speakers(found: Found, reading: Reading, corpus: Path) -> list[Utterance | Fault]:
    """By the pattern, where the corpus does not state them. It is searched for in the path below the corpus."""
    if not (pattern := reading.speaker_pattern):
        return list(found)
    top = corpus.parent if corpus.is_file() else corpus
    named, matched, unmatched, differing = list(found), [], [], 0
    for index, item in enumerate(found):
        if isinstance(item, Fault) or not item.clip:
            continue
        path = composed(item.clip.path.removeprefix(f"{top}/"))
        speaker, has_speaker = find_speaker(pattern, path), item.speaker != NOBODY
        differing += has_speaker and not (speaker and name_key(speaker) == name_key(item.speaker))
        if has_speaker and reading.speakers_from:
            continue
        if speaker:
            named[index] = replace(item, id=f"{speaker}-{item.id.removeprefix(f'{item.speaker}-')}", speaker=speaker)
            matched.append((path, item.word))
        else:
            named[index] = Fault(item.id, f"speaker_pattern finds no speaker in {path}")
            unmatched += [] if has_speaker else [(path, item.word)]
    if differing and reading.speakers_from:
        reading.notes.append(f"speaker_pattern is not used, since the speakers are given by {reading.speakers_from}")
    elif differing:
        reading.notes.append(f"speaker_pattern overrides the importer's speaker in {counted(differing, 'recording')}")
    if unmatched and not matched:
        example = unmatched[0][0]
        raise InputError(f"speaker_pattern finds no speaker in any path, such as {example}.{_way_out(unmatched)}")
    if doubt := _doubt(pattern, matched):
        speakers = sorted({name for path, _ in matched if (name := find_speaker(pattern, path))})
        raise InputError(
            f"speaker_pattern finds {doubt}: {some(speakers)}. One path is {matched[0][0]}.{_way_out(matched)}\n"
            "If those are the speakers, name the group: (?P<speaker>...), or list them in a CSV file."
        )
    return named


def _way_out(recordings: Sequence[tuple[str, str]]) -> str:
    """`recordings` are paths with their words. Numbers are never offered, since they are more often takes."""
    for other in USUAL_PATTERNS:
        found = {find_speaker(other, path) for path, _ in recordings}
        names = sorted(name for name in found if name and not name.isdecimal())
        if len(names) == len(found) > 1 and not _doubt(other, recordings):
            return f" For {some(names, 3)}, give: --set {shlex.quote(f'speaker_pattern={other}')}"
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
