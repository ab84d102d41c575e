"""A corpus whose paths say what each recording is, as in `<word>/<take>.wav` or `test/<speaker>/<word>/<take>.wav`."""

import os
import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from wordfuse.corpus.files import film_of, has_picture, has_sound
from wordfuse.corpus.ids import with_distinct_ids
from wordfuse.corpus.listed import base_folder, beside, choose_lists, lists_in
from wordfuse.corpus.lists import SPREADSHEET_SUFFIXES, read_list
from wordfuse.corpus.names import name_key
from wordfuse.corpus.path_levels import Level, choose_speakers, choose_words, folder_levels
from wordfuse.corpus.reading import Reading
from wordfuse.corpus.roles import INTRUDERS, NOT_SPEECH, OCCASION, Side, are_sides, side_of
from wordfuse.corpus.speakers import find_speaker
from wordfuse.corpus.utterance import NOBODY, Clip, Fault, Utterance
from wordfuse.errors import InputError, some
from wordfuse.textfiles import composed, read_text

# Speech Commands. In its test set an intruder's name begins with the word.
_NOHASH = re.compile(r"(?:.*_(?=[0-9a-f]{8}_nohash_))?(.+?)_nohash_\d+")
SIDE_LISTS = {"validation_list.txt": Side.DEV, "testing_list.txt": Side.TEST}


def from_folders(
    corpus: Path, recordings: Sequence[Path], others: Sequence[Path], reading: Reading
) -> list[Utterance | Fault]:
    """`others` are the files that are no recordings."""
    if not (files := _without_silent_twins(_speech(corpus, recordings, reading))):
        return []
    # An archive's own top folder does no harm. The innermost folder is kept, since it may be the only word.
    top = Path(os.path.commonpath([path.parent for path in files]))
    top = top.parent if top != corpus and all(path.parent == top for path in files) else top
    folders = [path.parts[len(top.parts) : -1] for path in files]
    stems = [path.stem for path in files]
    sides, plain = _sides(folders, reading)
    side_lists = [path for path in others if path.name in SIDE_LISTS and top.is_relative_to(path.parent)]
    if side_lists:
        sides = _listed_sides(side_lists, files, reading)
    speaker_lists = lists_in(top, "speaker") or lists_in(corpus, "speaker")
    stated = _listed_speakers(speaker_lists, files, reading) if speaker_lists else None
    used = {*side_lists, *speaker_lists} if stated else {*side_lists}
    reading.pass_over("as neither sound nor video", sorted({*others} - used), corpus)
    stated = stated or _nohash_speakers(stems, reading)

    # Intruders may lie at another depth than the words, so they have no say in which level those are.
    intruders = [next(filter(INTRUDERS.fullmatch, names), None) for names in plain]
    commands = [index for index, intruder in enumerate(intruders) if not intruder]
    paths = [str(files[index].relative_to(corpus)) for index in commands]
    matched = [find_speaker(reading.speaker_pattern, path) if reading.speaker_pattern else None for path in paths]
    known = Level([stated[index] for index in commands] if stated else matched, None)
    levels, names = folder_levels([plain[index] for index in commands]), [stems[index] for index in commands]
    if not (level := choose_words(levels, names, known, reading)):
        raise _no_words(corpus, files, others)
    words = dict(zip(commands, level.values, strict=True))
    for other in levels:  # such as train/ and test/ with extra/ beside them
        if not any(sides) and other is not level and are_sides(list(filter(side_of, other.names))):
            by_index = dict(zip(commands, other.values, strict=True))
            sides = [side_of(by_index.get(index) or "") for index in range(len(files))]
    if level.depth != 0:
        reading.notes.append(
            f"the words are taken from {'the folders' if level.depth else 'the names of the files'}: {level}"
        )
    found_names = {name_key(name) for name in set(matched) if name and not OCCASION.fullmatch(f"{name}1")}
    # The pattern may find nothing, or only the `take` of take_1.wav, or the `stop` of stop_1.wav.
    if not stated and found_names <= level.names and (above := choose_speakers(levels, level, names)):
        reading.speakers_from = f"the folders {above}"
        reading.notes.append(f"the speakers are taken from {reading.speakers_from}")
        depth, people = above.depth or 0, set(above.values)
        stated = [names[depth] if depth < len(names) and names[depth] in people else None for names in plain]

    found: list[tuple[Utterance | Fault, str]] = []
    for index, path in enumerate(files):
        word, speaker = intruders[index] or words[index], stated[index] if stated else None
        below = list(folders[index])
        if word in below:
            below.remove(word)
        id_ = "-".join(filter(None, [speaker or NOBODY, word, *below, path.stem]))
        if not word:
            item: Utterance | Fault = Fault(id_, f"{path} is in no word's folder")
        elif stated and not speaker and not reading.speaker_pattern:
            item = Fault(id_, f"{path} has no speaker, and the others have theirs from {reading.speakers_from}")
        else:
            audio, film = Clip(str(path)) if has_sound(path) else None, film_of(path)
            item = Utterance(id_, speaker or NOBODY, word, audio, Clip(str(film)) if film else None)
        found.append((item, str(path.relative_to(top))))
    return reading.with_sides(list(zip(with_distinct_ids(found), sides, strict=True)))


def _speech(corpus: Path, recordings: Sequence[Path], reading: Reading) -> list[Path]:
    def is_noise(folder: Path) -> bool:
        return any(NOT_SPEECH.fullmatch(n) and n not in reading.vocabulary for n in folder.relative_to(corpus).parts)

    noisy = set(filter(is_noise, {path.parent for path in recordings}))
    reading.pass_over("as noise or silence", [path for path in recordings if path.parent in noisy], corpus)
    return [path for path in recordings if path.parent not in noisy]


def _without_silent_twins(recordings: Sequence[Path]) -> list[Path]:
    """A film with a sound file of the same name is that file's picture, and no utterance of its own."""
    by_stem = defaultdict(list)
    for path in recordings:
        by_stem[os.path.splitext(path)[0]].append(path)
    pictures = {
        film_of(path) for twins in by_stem.values() if len(twins) > 1 for path in twins if not has_picture(path)
    }
    return [path for path in recordings if path not in pictures]


def _sides(folders: Sequence[Sequence[str]], reading: Reading) -> tuple[list[Side | None], list[list[str]]]:
    """Each recording's side of a split, and its folders without the one that says so."""
    words = set(map(name_key, reading.vocabulary))
    markers: set[tuple[int, str]] = set()
    for depth in range(max(map(len, folders))):
        names = {path[depth] for path in folders if depth < len(path) and not INTRUDERS.fullmatch(path[depth])}
        sided = {name for name in names if side_of(name) and name_key(name) not in words}
        if sided == names and (are_sides(names) or len(names) == 1):
            markers |= {(depth, name) for name in names}
        else:  # test/ beside the words, with those words in it
            markers |= {
                (depth, p[depth])
                for p in folders
                if depth + 1 < len(p) and p[depth] in sided and p[depth + 1] in names - sided
            }
    sides = [next((side_of(name) for d, name in enumerate(path) if (d, name) in markers), None) for path in folders]
    return sides, [[name for depth, name in enumerate(path) if (depth, name) not in markers] for path in folders]


def _listed_sides(lists: Sequence[Path], files: Sequence[Path], reading: Reading) -> list[Side | None]:
    """Speech Commands names the files of its test and validation sets. A suffix may have changed since."""
    stems = [composed(os.path.splitext(path)[0]) for path in files]
    sides: dict[str, Side] = {}
    for path in sorted(lists, reverse=True):  # the test set last, so that it wins
        lines = [line.strip().replace("\\", "/") for line in read_text(path).split("\n") if line.strip()]
        listed = {composed(os.path.splitext(path.parent / line)[0]): line for line in lines}
        sides |= dict.fromkeys(listed, SIDE_LISTS[path.name])
        if missing := [listed[stem] for stem in sorted(listed.keys() - set(stems))]:
            reading.notes.append(
                f"{len(missing):,} of the {len(listed):,} files in {path.name} are not there: {some(missing, 3)}"
            )
    return [sides.get(stem) for stem in stems]


def _listed_speakers(lists: Sequence[Path], files: Sequence[Path], reading: Reading) -> list[str | None] | None:
    """From a list that has paths and speakers, and leaves the words to the folders."""
    speakers: dict[str, str | None] = {}
    for path in choose_lists(lists):
        entries = [entry for _, entry in read_list(path, "speaker")]
        folder_of = base_folder(path, entries)
        speakers |= {
            os.path.abspath(beside(folder_of(e), e["path"] or e["video"])): e["speaker"] or None for e in entries
        }
    if not any(stated := [speakers.get(os.path.abspath(path)) for path in files]):
        return None
    reading.speakers_from = f"the speaker column of {lists[0].name}"
    return stated


def _nohash_speakers(stems: Sequence[str], reading: Reading) -> list[str | None] | None:
    speakers: list[str | None] = [match[1] if (match := _NOHASH.match(stem)) else None for stem in stems]
    if speakers.count(None) >= len(speakers) / 2:
        return None
    reading.speakers_from = "names like <speaker>_nohash_<take>"
    return speakers


def _no_words(corpus: Path, files: Sequence[Path], others: Sequence[Path]) -> InputError:
    if sheet := next((path for path in others if path.suffix.lower() in SPREADSHEET_SUFFIXES), None):
        return InputError(
            f"{corpus} has no folder for each word, and {sheet.name} is a spreadsheet. Save it as CSV (UTF-8)."
        )
    return InputError(
        f"{corpus} has no folders for two or more words: one path is {files[0].relative_to(corpus)}. Give a list with "
        "the columns path and word; or, if the paths hold the words, name those: --set corpus.vocabulary='WORD WORD'"
    )
