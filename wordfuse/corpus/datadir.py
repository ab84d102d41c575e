"""Kaldi data dirs, with three more tables: `video.scp`, `video_segments` and `utt2fold`."""

import math
import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from pathlib import Path

from wordfuse.corpus.utterance import Clip, Utterance
from wordfuse.errors import InputError, fault_list, some
from wordfuse.textfiles import composed, keyed_lines, read_keyed, read_text, write_keyed, write_text

FORMAT_VERSION = 1
WORKDIR_MARKER = "workdir.json"  # the file by which a work directory is known


def path_root(table: Path) -> Path:
    """Where a table's relative paths start: the work directory that holds it, or else the current one, as in Kaldi."""
    for folder in table.absolute().parents:
        if (folder / WORKDIR_MARKER).is_file():
            return Path() if folder.samefile(".") else folder
    return Path()


def read_scp(path: Path) -> dict[str, str]:
    """A table of files or archive entries, with paths that open from the current directory."""
    root, table = path_root(path), read_keyed(path)
    if root == Path():
        return table
    return {key: value if value.endswith("|") else os.path.join(root, value) for key, value in table.items()}


def read_data_dir(folder: Path) -> list[Utterance]:
    """The utterances, sorted by id. Without `text` their words are empty; without `utt2spk` so are the speakers."""
    _check_version(folder)

    def table(name: str, read: Callable[[Path], dict[str, str]] = read_keyed) -> dict[str, str]:
        return read(folder / name) if (folder / name).is_file() else {}

    audio = _clips(table("wav.scp", read_scp), folder / "segments")
    video_segments = folder / "video_segments" if (folder / "video_segments").is_file() else folder / "segments"
    video = _clips(table("video.scp", read_scp), video_segments, required=False)
    features = table("feats.scp", read_scp)
    words, speakers, folds, durations = table("text"), table("utt2spk"), table("utt2fold"), table("utt2dur")
    ids = {*audio, *video, *features, *words, *speakers}
    if not ids or not any((folder / name).is_file() for name in ("wav.scp", "video.scp", "feats.scp")):
        raise InputError(f"{folder} is not a data dir: it needs a wav.scp, video.scp or feats.scp with utterances.")

    complete: dict[str, Mapping[str, object]] = {"wav.scp": audio, "text": words, "utt2spk": speakers}
    faults = [
        f"{name} lacks {some(sorted(ids - entries.keys()))}"
        for name, entries in complete.items()
        if entries and ids - entries.keys()
    ]
    faults += [f"text  {id_} has more than one word: {word}" for id_, word in words.items() if len(word.split()) > 1]
    faults += [f"utt2fold  {id_}: {fold} is not a fold's number" for id_, fold in folds.items() if not fold.isdecimal()]
    faults += [f"utt2dur  {id_}: {time} is not a duration" for id_, time in durations.items() if not is_time(time)]
    if faults:
        remedy = "List every utterance in each table, and join the parts of a phrase with _."
        raise fault_list(f"the tables of {folder} cannot be used", faults, remedy)
    return [
        Utterance(
            id_,
            composed(speakers.get(id_, "")),
            composed(words.get(id_, "")),
            audio.get(id_),
            video.get(id_),
            features.get(id_),
            int(folds.get(id_, 0)),
            float(durations[id_]) if id_ in durations else None,
        )
        for id_ in sorted(ids)
    ]


def read_people(folder: Path) -> list[Utterance]:
    """The utterances, with one name for the speakers whom `spk2person` shows to be one person.

    `utt2spk` keeps them apart, since Kaldi wants it in the order of the ids.
    """
    people = read_keyed(folder / "spk2person") if (folder / "spk2person").is_file() else {}
    return as_people(read_data_dir(folder), people)


def as_people(utterances: Iterable[Utterance], people: Mapping[str, str]) -> list[Utterance]:
    return [replace(u, speaker=people[u.speaker]) if u.speaker in people else u for u in utterances]


def write_data_dir(folder: Path, utterances: Iterable[Utterance], published: Callable[[str], str] = str) -> None:
    """Write the tables that have entries. `published` gives the path that a file will have for readers."""
    tables: dict[str, dict[str, object]] = defaultdict(dict)
    by_speaker = defaultdict(list)
    utterances = sorted(utterances, key=lambda utterance: utterance.id)
    cut_audio = any(_is_cut(utterance.audio) for utterance in utterances)
    cut_video = cut_audio or any(_is_cut(utterance.video) for utterance in utterances)
    for utterance in utterances:
        id_, speaker = utterance.id, utterance.speaker or utterance.id
        by_speaker[speaker].append(id_)
        tables["utt2spk"][id_] = speaker
        if utterance.word:
            tables["text"][id_] = utterance.word
        if utterance.features:
            tables["feats.scp"][id_] = published(utterance.features)
        if utterance.duration is not None:
            tables["utt2dur"][id_] = f"{utterance.duration:.8g}"
        for clip, scp, segments, cut in (
            (utterance.audio, "wav.scp", "segments", cut_audio),
            (utterance.video, "video.scp", "video_segments", cut_video),
        ):
            if clip:
                tables[scp][id_] = f"{clip.path} |" if clip.piped else published(clip.path)
                if cut:
                    tables[segments][id_] = f"{id_} {clip.start:.10g} {_end(clip, utterance):.10g}"
    if any(utterance.fold for utterance in utterances):
        tables["utt2fold"] = {utterance.id: utterance.fold for utterance in utterances}
    tables["spk2utt"] = {speaker: " ".join(ids) for speaker, ids in by_speaker.items()}
    tables["format"] = {"version": FORMAT_VERSION}
    for name, entries in tables.items():
        write_keyed(folder / name, entries)


def read_label(folder: Path) -> str:
    """What readers of any result on this data must be told, such as that it is synthetic.

    All that a recipe makes from a corpus has the label of its `data/clean`.
    """
    places = [folder]
    for made in folder.resolve().parents:
        if made.name in ("data", "feats") and (made.parent / WORKDIR_MARKER).is_file():
            places.append(made.parent / "data/clean")
    return next((read_text(place / "label").strip() for place in places if (place / "label").is_file()), "")


def write_label(folder: Path, label: str) -> None:
    if label:
        write_text(folder / "label", label + "\n")


def _check_version(folder: Path) -> None:
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder.")
    if (folder / "format").is_file() and read_keyed(folder / "format").get("version") != str(FORMAT_VERSION):
        raise InputError(f"{folder}/format names a version that this wordfuse does not read. Upgrade wordfuse.")


def _end(clip: Clip, utterance: Utterance) -> float:
    """Kaldi's programs take -1 for the recording's end, but its validator does not, so that is the last resort."""
    if clip.end is not None:
        return clip.end
    is_timed = clip is (utterance.audio or utterance.video)
    return clip.start + utterance.duration if is_timed and utterance.duration else -1


def _is_cut(clip: Clip | None) -> bool:
    return clip is not None and (clip.start > 0 or clip.end is not None)


def is_time(text: str) -> bool:
    try:
        return 0 <= float(text) < math.inf
    except ValueError:
        return False


def as_clip(source: str, start: float = 0.0, end: float | None = None) -> Clip:
    """From an entry of `wav.scp`."""
    return Clip(source.removesuffix("|").rstrip(), start, end, piped=source.endswith("|"))


def parse_segment(line: str) -> tuple[str, float, float | None] | None:
    """The recording, start and end that follow an utterance's id in `segments`; None if they are not that."""
    recording, start, end, *extra = [*composed(line).split(), "", "", ""]
    to_the_end = end.startswith("-") and is_time(end[1:])
    if any(extra) or not is_time(start) or not (to_the_end or (is_time(end) and float(end) > float(start))):
        return None
    return recording, float(start), None if to_the_end else float(end)


def _clips(recordings: Mapping[str, str], segments: Path, required: bool = True) -> dict[str, Clip]:
    if not recordings or not segments.is_file():
        return {id_: as_clip(source) for id_, source in recordings.items()}
    clips: dict[str, Clip] = {}
    faults = []
    for number, id_, rest in keyed_lines(segments):
        if id_ in clips:
            faults.append(f"{segments.name}:{number}  {id_} is listed twice")
        elif not (segment := parse_segment(rest)):
            faults.append(f"{segments.name}:{number}  {id_} has no start and later end in seconds")
        elif segment[0] in recordings:
            clips[id_] = as_clip(recordings[segment[0]], *segment[1:])
        elif required:
            faults.append(f"{segments.name}:{number}  {id_}: there is no recording {segment[0]}")
    if faults:
        raise fault_list(f"{segments} cannot be used", faults, "Each line is: utterance recording start end.")
    return clips
