"""A corpus whose paths say what each recording is, as in `<word>/<take>.wav` or `test/<speaker>/<word>/<take>.wav`."""

import os
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

from wordfuse.corpus.files import film_of, has_picture, has_sound
from wordfuse.corpus.layouts.ids import with_distinct_ids
from wordfuse.corpus.layouts.listed import listed_speakers, lists_in
from wordfuse.corpus.layouts.lists import SPREADSHEET_SUFFIXES
from wordfuse.corpus.layouts.path_levels import Level, choose_any_words, choose_speakers, choose_words, folder_levels
from wordfuse.corpus.layouts.reading import Reading
from wordfuse.corpus.layouts.roles import INTRUDERS, NOT_SPEECH, OCCASION, Side, are_sides, side_of
from wordfuse.corpus.layouts.speakers import find_speaker
from wordfuse.corpus.names import name_key
from wordfuse.corpus.utterance import NOBODY, UNKNOWN, Clip, Fault, Utterance
from wordfuse.errors import InputError, some
from wordfuse.textfiles import composed, read_text

# Speech Commands. In its test set an intruder's name begins with the word.
_NOHASH = re.compile(r"(?:.*_(?=[0-9a-f]{8}_nohash_))?(.+?)_nohash_\d+")
SIDE_LISTS = {"validation_list.txt": Side.DEV, "testing_list.txt": Side.TEST}

Sides = dict[Path, Side | None]


def from_folders(
    corpus: Path, recordings: Sequence[Path], others: Sequence[Path], reading: Reading
) -> list[Utterance | Fault]:
    """`others` are the files that are no recordings."""
    if not (files := _without_silent_twins(_speech(corpus, recordings, reading))):
        return []
    # An archive's own top folder does no harm. The innermost folder is kept, since it may be the only word.
    top = Path(os.path.commonpath([path.parent for path in files]))
    top = top.parent if top != corpus and all(path.parent == top for path in files) else top
    keys = set(map(name_key, reading.known | reading.vocabulary)) if reading.known else set()
    top = next(
        (up.parent for up in (top, *top.parents) if up.is_relative_to(corpus) and name_key(up.name) in keys), top
    )
    folders = {path: path.parts[len(top.parts) : -1] for path in files}
    sides, plain = _sides(folders, reading)
    if side_lists := [path for path in others if path.name in SIDE_LISTS and top.is_relative_to(path.parent)]:
        sides = _listed_sides(side_lists, files, reading)
    speaker_lists = lists_in(top, "speaker") or lists_in(corpus, "speaker")
    listed = listed_speakers(speaker_lists) if speaker_lists else {}
    if speakers := {path: speaker for path in files if (speaker := listed.get(os.path.abspath(path)))}:
        reading.speakers_from = f"the speaker column of {speaker_lists[0].name}"
        others = [path for path in others if path not in speaker_lists]
    reading.pass_over("as neither sound nor video", sorted({*others} - {*side_lists}), corpus)
    speakers = speakers or _nohash_speakers(files, reading)

    # Intruders may lie at another depth than the words, so they have no say in which level those are.
    intruders = {path: name for path in files for name in reversed(plain[path]) if INTRUDERS.fullmatch(name)}
    commands = [path for path in files if path not in intruders]
    levels, stems = folder_levels([plain[path] for path in commands]), [path.stem for path in commands]
    known = Level([speakers.get(path) for path in commands], None)
    if not speakers and (pattern := reading.speaker_pattern):
        known = Level([find_speaker(pattern, str(path.relative_to(corpus))) for path in commands], None)
    if not (words := (choose_any_words if reading.known else choose_words)(levels, stems, known, reading)):
        if not reading.known:
            raise _no_words(corpus, files, others)
        words = Level([UNKNOWN] * len(commands), None)
        reading.notes.append("the paths name no words, so every recording counts as other speech")
    elif words.depth != 0:
        source = "the folders" if words.depth else "the names of the files"
        reading.notes.append(f"the words are taken from {source}: {words}")
    for level in levels:  # such as train/ and test/ with extra/ beside them
        if not any(sides.values()) and level is not words and are_sides(list(filter(side_of, level.names))):
            sides = {path: side_of(name) for path, name in zip(commands, level.values, strict=True) if name}
    # The pattern may find nothing, or only the `take` of take_1.wav, or the `stop` of stop_1.wav.
    finds_nobody = all(name in words.names or OCCASION.fullmatch(f"{name}1") for name in known.names)
    if not speakers and finds_nobody and (above := choose_speakers(levels, words, stems)):
        reading.speakers_from = f"the folders {above}"
        reading.notes.append(f"the speakers are taken from {reading.speakers_from}")
        depth, people = above.depth or 0, set(above.values)
        speakers = {path: names[depth] for path, names in plain.items() if names[depth:] and names[depth] in people}

    word_of = dict(zip(commands, words.values, strict=True)) | intruders
    found = [_utterance(path, folders[path], word_of[path], speakers, reading) for path in files]
    placed = [(item, str(path.relative_to(top))) for item, path in zip(found, files, strict=True)]
    return reading.with_sides(with_distinct_ids(placed), [sides.get(path) for path in files])


def _utterance(
    path: Path, folders: Sequence[str], word: str | None, speakers: Mapping[Path, str], reading: Reading
) -> Utterance | Fault:
    speaker, below = speakers.get(path, NOBODY), list(folders)
    if word in below:
        below.remove(word)
    id_ = "-".join(filter(None, [speaker, word, *below, path.stem]))
    if not word:
        return Fault(id_, f"{path} is in no word's folder")
    if speakers and path not in speakers and not reading.speaker_pattern:
        return Fault(id_, f"{path} has no speaker, and the others have theirs from {reading.speakers_from}")
    audio, film = Clip(str(path)) if has_sound(path) else None, film_of(path)
    return Utterance(id_, speaker, word, audio, Clip(str(film)) if film else None)


def _speech(corpus: Path, recordings: Sequence[Path], reading: Reading) -> list[Path]:
    def is_noise(folder: Path) -> bool:
        return any(map(NOT_SPEECH.fullmatch, {*folder.relative_to(corpus).parts} - reading.vocabulary - reading.known))

    noisy = set(filter(is_noise, {path.parent for path in recordings}))
    reading.pass_over("as noise or silence", [path for path in recordings if path.parent in noisy], corpus)
    return [path for path in recordings if path.parent not in noisy]


def _without_silent_twins(recordings: Sequence[Path]) -> list[Path]:
    """A film with a sound file of the same name is that file's picture, and no utterance of its own."""
    stems = Counter(os.path.splitext(path)[0] for path in recordings)
    pictures = {film_of(path) for path in recordings if stems[os.path.splitext(path)[0]] > 1 and not has_picture(path)}
    return [path for path in recordings if path not in pictures]


def _sides(folders: Mapping[Path, Sequence[str]], reading: Reading) -> tuple[Sides, dict[Path, list[str]]]:
    """Each recording's side of a split, and its folders without the one that says so."""
    words, paths = set(map(name_key, reading.vocabulary | reading.known)), set(map(tuple, folders.values()))
    markers: set[tuple[int, str]] = set()
    for depth in range(max(map(len, paths))):
        names = {path[depth] for path in paths if path[depth:] and not INTRUDERS.fullmatch(path[depth])}
        sided = {name for name in names if side_of(name) and name_key(name) not in words}
        if sided != names or not (are_sides(names) or len(names) == 1):
            # It may still be test/ beside the words, with those words in it.
            sided &= {path[depth] for path in paths if path[depth + 1 :] and path[depth + 1] in names - sided}
        markers |= {(depth, name) for name in sided}
    sides: Sides = {}
    plain = {}
    for file, path in folders.items():
        sides[file] = next((side_of(name) for depth, name in enumerate(path) if (depth, name) in markers), None)
        plain[file] = [name for depth, name in enumerate(path) if (depth, name) not in markers]
    return sides, plain


def _listed_sides(lists: Sequence[Path], files: Sequence[Path], reading: Reading) -> Sides:
    """Speech Commands names the files of its test and validation sets. A suffix may have changed since."""
    stems = {file: composed(os.path.splitext(file)[0]) for file in files}
    sides: Sides = {}
    for path in sorted(lists, reverse=True):  # the test set last, so that it wins
        lines = [line.strip().replace("\\", "/") for line in read_text(path).split("\n") if line.strip()]
        listed = {composed(os.path.splitext(path.parent / line)[0]): line for line in lines}
        sides |= {file: SIDE_LISTS[path.name] for file in files if stems[file] in listed}
        if missing := [listed[stem] for stem in sorted(listed.keys() - stems.values())]:
            share = f"{len(missing):,} of the {len(listed):,}"
            reading.notes.append(f"{share} files in {path.name} are not there: {some(missing, 3)}")
    return sides


def _nohash_speakers(files: Sequence[Path], reading: Reading) -> dict[Path, str]:
    speakers = {path: match[1] for path in files if (match := _NOHASH.match(path.stem))}
    if len(speakers) <= len(files) / 2:
        return {}
    reading.speakers_from = "names like <speaker>_nohash_<take>"
    return speakers


def _no_words(corpus: Path, files: Sequence[Path], others: Sequence[Path]) -> InputError:
    if sheet := next((path for path in others if path.suffix.lower() in SPREADSHEET_SUFFIXES), None):
        return InputError(f"{corpus} has no word folders, and {sheet.name} is a spreadsheet. Save it as CSV (UTF-8).")
    return InputError(
        f"{corpus} has no folders for two or more words: one path is {files[0].relative_to(corpus)}. Give a list with "
        "the columns path and word; or, if the paths hold the words, name those: --set corpus.vocabulary='WORD WORD'"
    )
