"""Kaldi data dirs, with three more tables: `video.scp`, `video_segments` and `utt2fold`."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from pathlib import Path

from wordfuse.corpus.tables import FORMAT_VERSION, DataDir, Tables, by_speaker, rooted
from wordfuse.corpus.utterance import Clip, Utterance, faults_in, utterances_in
from wordfuse.errors import fault_list
from wordfuse.textfiles import read_keyed, read_text, write_keyed, write_text

WORKDIR_MARKER = "workdir.json"  # the file by which a work directory is known


def path_root(table: Path) -> Path:
    """Where a table's relative paths start: the work directory that holds it, or else the current one, as in Kaldi."""
    for folder in table.absolute().parents:
        if (folder / WORKDIR_MARKER).is_file():
            return Path() if folder.samefile(".") else folder
    return Path()


def read_scp(path: Path) -> dict[str, str]:
    """A table of files or archive entries, with paths that open from the current directory."""
    return rooted(read_keyed(path), path_root(path))


def read_data_dir(folder: Path) -> list[Utterance]:
    """The utterances, sorted by id."""
    found = list(DataDir(folder).utterances(path_root(folder / "wav.scp")))
    if faults := [fault.cause for fault in faults_in(found)]:
        raise fault_list(f"the tables of {folder} cannot be used", faults, "Repair them, or run utils/fix_data_dir.py.")
    return utterances_in(found)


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
    tables: Tables = defaultdict(dict)
    utterances = list(utterances)
    cut_audio = any(is_cut(utterance.audio) for utterance in utterances)
    cut_video = cut_audio or any(is_cut(utterance.video) for utterance in utterances)
    for utterance in utterances:
        id_ = utterance.id
        tables["utt2spk"][id_] = utterance.speaker or id_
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
        tables["utt2fold"] = {utterance.id: str(utterance.fold) for utterance in utterances}
    tables["spk2utt"] = by_speaker(tables.get("utt2spk", {}))
    tables["format"] = {"version": str(FORMAT_VERSION)}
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


def _end(clip: Clip, utterance: Utterance) -> float:
    """Kaldi's programs take -1 for the recording's end, but its validator does not, so that is the last resort."""
    if clip.end is not None:
        return clip.end
    is_timed = clip is (utterance.audio or utterance.video)
    return clip.start + utterance.duration if is_timed and utterance.duration else -1


def is_cut(clip: Clip | None) -> bool:
    return clip is not None and (clip.start > 0 or clip.end is not None)
