"""A user's own corpus, as a Kaldi data dir, a list, or a folder for each word."""

import os
import re
import shlex
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from wordfuse.corpus.datadir import as_clip, read_data_dir, read_scp
from wordfuse.corpus.files import AUDIO_SUFFIXES, VIDEO_SUFFIXES, film_of, find_files, has_sound
from wordfuse.corpus.lists import LIST_SUFFIXES, read_list
from wordfuse.corpus.microphones import microphone_folders
from wordfuse.corpus.utterance import Clip, Fault, Utterance
from wordfuse.errors import InputError
from wordfuse.textfiles import composed, token

NOBODY = "unknown"  # the speaker of every recording in a corpus that names none
_SHELL_WORD = r"""(?<=')[^']+(?=')|(?<=")[^"]+(?=")|[^\s'"|<>]+"""


def is_list(corpus: Path) -> bool:
    return corpus.is_file() and corpus.suffix.lower() in LIST_SUFFIXES


def is_data_dir(corpus: Path) -> bool:
    return any((corpus / name).is_file() for name in ("wav.scp", "feats.scp", "video.scp"))


def find_utterances(corpus: Path) -> list[Utterance | Fault]:
    if is_data_dir(corpus):
        return list(_from_data_dir(corpus))
    return list(_with_distinct_ids(_from_list(corpus) if is_list(corpus) else _from_folders(corpus)))


def listed_files(corpus: Path) -> list[str]:
    """The files that a list or data dir points to, wherever they are. Its faults are for stage 1 to name."""
    if folders := microphone_folders(corpus):
        return [path for folder in folders.values() for path in listed_files(folder)]
    files: dict[str, None] = {}
    if is_list(corpus) or is_data_dir(corpus):
        with suppress(InputError, ValueError):
            for item in find_utterances(corpus):
                if isinstance(item, Utterance):
                    for clip in filter(None, [item.audio, item.video]):
                        words = shlex.split(clip.path) if clip.piped else []  # these begin with: cd FOLDER
                        files |= dict.fromkeys([os.path.join(words[1], word) for word in words] or [clip.path])
                    files |= dict.fromkeys([item.features.rpartition(":")[0]] if item.features else [])
    return list(filter(os.path.isfile, files))


def with_speakers(found: Iterable[Utterance | Fault], pattern: str, corpus: Path) -> Iterator[Utterance | Fault]:
    """The speaker is the pattern's first group, or all that it matches, in the path below the corpus."""
    try:
        compiled = re.compile(composed(pattern))
    except re.error as error:
        raise InputError(f"the speaker pattern is not a regular expression ({error}).") from error
    for item in found:
        if isinstance(item, Fault) or not (
            clip := item.audio or item.video or next(filter(None, item.microphones), None)
        ):
            yield item
            continue
        path = composed(clip.path.removeprefix(f"{corpus.parent if corpus.is_file() else corpus}/"))
        if match := compiled.search(path):
            speaker = match["speaker"] if "speaker" in match.re.groupindex else match[min(match.re.groups, 1)]
            speaker = token(speaker or "")
            yield replace(item, id=f"{speaker}-{item.id.removeprefix(f'{item.speaker}-')}", speaker=speaker)
        else:
            yield Fault(item.id, f"speaker_pattern finds no speaker in {path}")


def locate(entry: str, folder: Path) -> str:
    """An entry of a data dir's `.scp` table, usable from anywhere.

    Relative paths start where Kaldi would have been run: in the data dir, or a folder above it.
    """
    if not (piped := entry.endswith("|")) and os.path.isabs(entry):
        return entry
    names = re.findall(_SHELL_WORD, entry) if piped else [re.sub(r":\d+$", "", entry)]
    relative = [name for name in names if not os.path.isabs(name)]
    root = next((root for root in (folder, *folder.parents) if any(os.path.isfile(root / n) for n in relative)), folder)
    if not piped:
        return str(root / entry)
    return entry if re.match("cd '?/", entry) else f"cd {shlex.quote(str(root))} && {entry}"


def located_features(scp: Path) -> dict[str, str]:
    return {id_: locate(entry, scp.parent) for id_, entry in read_scp(scp).items()}


def _from_data_dir(folder: Path) -> list[Utterance]:
    def placed(clip: Clip | None) -> Clip | None:
        return clip and as_clip(locate(clip.path + " |" * clip.piped, folder), clip.start, clip.end)

    utterances = [
        replace(u, audio=placed(u.audio), video=placed(u.video), features=u.features and locate(u.features, folder))
        for u in read_data_dir(folder)
    ]
    if not utterances[0].word:
        raise InputError(f"{folder} has no `text`. Give it one, with an id and its word on each line.")
    # Kaldi's way to say that the speakers are unknown is to make each utterance its own.
    if all(utterance.speaker in ("", utterance.id) for utterance in utterances):
        return [replace(utterance, speaker=NOBODY) for utterance in utterances]
    return utterances


def _from_list(path: Path) -> Iterator[Utterance | Fault]:
    entries = read_list(path)
    named = any(entry["speaker"] for _, entry in entries)
    for number, entry in entries:
        speaker, stem = entry["speaker"] or NOBODY, Path((entry["path"] or entry["video"]).replace("\\", "/")).stem
        id_ = f"{speaker}-{entry['word']}-{stem}"
        try:
            start, end, fold = (_number(entry, column) for column in ("start", "end", "fold"))
            if not entry["word"] or not stem or (named and not entry["speaker"]):
                raise InputError("lacks its path, word or speaker")
            if (start or 0) < 0 or (end is not None and 0 <= end <= (start or 0)) or (fold or 0) % 1 or (fold or 0) < 0:
                raise InputError("needs a start before its end, and a fold that is a whole number")
        except InputError as error:
            yield Fault(id_, f"{path.name}:{number} {error}")
            continue
        span = start or 0.0, None if end is None or end < 0 else end
        audio, video = (Clip(str(_beside(path, entry[c])), *span) if entry[c] else None for c in ("path", "video"))
        if audio and not video:
            film = film_of(Path(audio.path))
            video = Clip(str(film), *span) if film else None
        id_ += f"-{round(1000 * span[0]):07}" * (span != (0, None))
        yield Utterance(id_, speaker, entry["word"], audio, video, fold=int(fold or 0))


def _number(entry: Mapping[str, str], column: str) -> float | None:
    """With a decimal point or comma; a time may have its minutes before a colon."""
    if not (text := entry[column]):
        return None
    if not (match := re.fullmatch(r"(?:(\d+):)?(-?(?:\d+[.,]?\d*|[.,]\d+))", text)):
        raise InputError(f"has {text!r} as its {column}, which is not a number")
    return 60 * int(match[1] or 0) + float(match[2].replace(",", "."))


def _beside(listing: Path, name: str) -> Path:
    """A path from a list, which may have been written on Windows, or in another Unicode form than the disk's."""
    spellings = (
        unicodedata.normalize(form, text) for text in (name, name.replace("\\", "/")) for form in ("NFC", "NFD")
    )
    paths = [listing.parent / os.path.expanduser(spelling) for spelling in (name, *spellings)]
    return next((path for path in paths if path.exists()), paths[0])


def _from_folders(corpus: Path) -> Iterator[Utterance | Fault]:
    """The words are the first folders that differ, so an archive's own top folder does no harm."""
    files = list(find_files(corpus, (*AUDIO_SUFFIXES, *VIDEO_SUFFIXES)))
    depth = len(corpus.parts)
    while files and len({path.parts[depth] for path in files}) == 1 and all(len(p.parts) > depth + 1 for p in files):
        depth += 1
    sounds = {path.with_suffix("") for path in files if path.suffix.lower() in AUDIO_SUFFIXES}
    for path in files:
        word, *below = (*path.parts[depth:-1], path.stem)
        id_, is_film = "-".join([NOBODY, word, *below]), path.suffix.lower() in VIDEO_SUFFIXES
        if not below:
            yield Fault(id_, f"{path} is in no word's folder")
        elif not (is_film and path.with_suffix("") in sounds):
            audio, film = Clip(str(path)) if not is_film or has_sound(path) else None, film_of(path)
            yield Utterance(id_, NOBODY, word, audio, Clip(str(film)) if film else None)


def _with_distinct_ids(found: Iterable[Utterance | Fault]) -> Iterator[Utterance | Fault]:
    """Different files that would share an id are numbered. One file that is listed twice stays a fault."""
    numbers: dict[tuple[str, Clip | None], int] = {}
    counts: Counter[str] = Counter()
    for item in found:
        if isinstance(item, Fault):
            yield item
            continue
        name = "_".join(composed(item.id).casefold().split())
        if (key := (name, item.audio or item.video)) not in numbers:
            counts[name] += 1
            numbers[key] = counts[name]
        yield item if numbers[key] == 1 else replace(item, id=f"{item.id}-{numbers[key]}")
