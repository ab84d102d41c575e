"""Checking, fixing, cutting down and combining a user's data dirs. These work on the tables as they are written."""

import re
import shutil
import time
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from wordfuse.corpus.archive import read_features
from wordfuse.corpus.audio import is_silent, read_audio
from wordfuse.corpus.companions import carry_over, check_same_features
from wordfuse.corpus.datadir import as_clip, is_time, parse_segment, read_data_dir
from wordfuse.corpus.ids import in_kaldi_order
from wordfuse.corpus.layouts import is_data_dir, locate
from wordfuse.corpus.utterance import Clip, Utterance
from wordfuse.errors import InputError, describe, fault_list, some
from wordfuse.textfiles import keyed_lines, read_keyed, write_keyed

# Tables by what their keys are, beside any utt2*, reco2* and spk2*.
SEGMENTS = "segments", "video_segments"
OF_UTTERANCES = "text", *SEGMENTS, "feats.scp"
OPTIONAL = "vad.scp", "missing"  # also of utterances; the second says why some have no lip images
OF_RECORDINGS = "wav.scp", "video.scp"
OF_SPEAKERS = ("cmvn.scp",)
INCOMPLETE = "video.scp", "video_segments", "missing", "utt2rate", "spk2person"  # these need not list all
LONGEST_SECONDS = 3600.0  # of a recording that is still to be split

Tables = dict[str, dict[str, str]]


class Checked(NamedTuple):
    tables: Tables  # in their own order, and without entries that can go at no loss
    unusable: dict[str, str]  # utterances, with the cause
    harmless: list[str]  # faults that fixing mends


def validate(folder: Path) -> int:
    """The number of utterances, each of which has been opened. All faults are raised together."""
    tables, unusable, harmless = _check(folder)
    faults = [f"{id_}  {cause}" for id_, cause in unusable.items()] + harmless
    faults += [f"{name} is not sorted" for name, table in tables.items() if list(table) != sorted(table)]
    written = {key: value.split() for _, key, value in _lines(folder / "spk2utt")}
    if not unusable and written != _by_speaker(tables):
        faults.append("spk2utt is missing, or does not agree with utt2spk")
    if faults:
        raise fault_list(f"{folder} has faults", faults, "Repair them, or run utils/fix_data_dir.py.")
    return len(_ids(tables))


def fix(folder: Path) -> tuple[dict[str, str], list[str], Path]:
    """Sort the tables, and drop what cannot be used.

    Returns why each utterance was dropped, what else was mended, and the folder of the backup.
    """
    tables, dropped, mended = _check(folder)
    if not (kept := _ids(tables) - dropped.keys()):
        causes = [f"{id_}  {cause}" for id_, cause in dropped.items()]
        raise fault_list(f"nothing would be left of {folder}, so it is unchanged", causes, "Repair these first.")
    backups = (folder / ".backup" / f"{time.strftime('%Y%m%d-%H%M%S')}-{number}" for number in range(1, 10**6))
    (backup := next(path for path in backups if not path.exists())).mkdir(parents=True)
    for name in *tables, "spk2utt":
        if (folder / name).is_file():
            shutil.copy2(folder / name, backup)
    write_keyed(backup / "dropped", dropped)
    tables, renamed = _in_kaldi_order(_closed(_only(tables, kept), folder))
    _write(folder, tables)
    mended += [f"the id {old}, which is now {new}, to sort by speaker" for old, new in renamed.items()]
    return dropped, mended, backup


def subset(folder: Path, out: Path, wanted: Mapping[str, Collection[str]], exclude: bool) -> int:
    """`wanted` has names for any of `id`, `speaker` and `word`; an utterance must match all that it has."""
    utterances = read_data_dir(folder)
    for field, names in wanted.items():
        if unknown := sorted(set(names) - {getattr(utterance, field) for utterance in utterances}):
            raise InputError(f"{folder} has no {field} {some(unknown)}.")
    ids = {u.id for u in utterances if all(getattr(u, field) in names for field, names in wanted.items()) != exclude}
    if not ids:
        raise InputError("no utterance is left.")
    check_new(out)
    for source in folder, *_microphones(folder):
        target = out / source.relative_to(folder)
        _write(target, _closed(_only(_portable(source), ids), source))
        carry_over([source], target, ids, {})
    return len(ids)


def combine(folders: Sequence[Path], out: Path) -> tuple[int, list[str]]:
    """Returns the number of utterances, and notes on what was left out or renamed."""
    microphones = [{path.name for path in _microphones(folder)} for folder in folders]
    if any(names != microphones[0] for names in microphones):
        raise InputError("the data dirs have different microphones. Combine one microphone's, such as each mic1/.")
    combined = {name: _combined([folder / name for folder in folders]) for name in (".", *microphones[0])}
    check_new(out)
    for name, (tables, _) in combined.items():
        ordered, renamed = _in_kaldi_order(tables)
        _write(out / name, ordered)
        carry_over([folder / name for folder in folders], out / name, _ids(tables), renamed)
    tables, left_out = combined["."]
    notes = [f"{name} is left out, since not all the data dirs have it" for name in left_out]
    return len(_ids(tables)), notes + [f"{old} is now {new}, to sort by speaker" for old, new in renamed.items()]


def _combined(folders: Sequence[Path]) -> tuple[Tables, list[str]]:
    parts = list(map(_portable, folders))
    for name in SEGMENTS:
        for part in parts if any(name in part for part in parts) else ():
            if (scp := _cut_by(name, part)) in part:
                part.setdefault(name, part.get("segments") or {id_: f"{id_} 0 -1" for id_ in part[scp]})
    parts = [_closed(part, folder) for part, folder in zip(parts, folders, strict=True)]
    if all("feats.scp" in part for part in parts):
        check_same_features(folders, [part["feats.scp"] for part in parts])
    partial = sorted({name for part in parts for name in part if not all(name in other for other in parts)})
    if needed := [name for name in partial if name in ("wav.scp", "text", "utt2spk", "utt2fold")]:
        raise InputError(f"only some of the data dirs have {some(needed)}. Give the others the same tables.")
    partial = [name for name in partial if name not in INCOMPLETE]
    tables: Tables = {}
    for part in parts:
        for name in part.keys() - partial:
            table = tables.setdefault(name, {})
            if clashes := [key for key, value in part[name].items() if table.setdefault(key, value) != value]:
                raise InputError(f"the data dirs' {name} differ under the same ids: {some(clashes)}. Rename them.")
    return tables, partial


def check_new(out: Path) -> None:
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise InputError(f"{out} is not empty. Name a new folder.")


def _names(folder: Path) -> list[str]:
    found = (path.name for path in sorted(folder.iterdir()) if path.is_file() and path.name != "spk2utt")
    known = *OF_UTTERANCES, *OPTIONAL, *OF_RECORDINGS, *OF_SPEAKERS
    return [name for name in found if name in known or re.fullmatch(r"(utt|reco|spk)2\w+", name)]


def _microphones(folder: Path) -> list[Path]:
    """The data dirs within it, as stages 1 and 2 write them."""
    return [path for path in sorted(folder.glob("mic[0-9]*")) if (path / "utt2spk").is_file()]


def _closed(tables: Tables, folder: Path) -> Tables:
    """With a time for each segment that ends at -1, which Kaldi's validator refuses."""

    def closed(line: str, scp: str) -> str:
        segment = parse_segment(line)
        if not segment or segment[2] is not None or segment[0] not in tables.get(scp, ()):
            return line
        clip = as_clip(locate(tables[scp][segment[0]], folder.absolute()), segment[1])
        if scp == "video.scp":
            seconds = _video_seconds(clip)
        else:
            samples, rate = read_audio(clip, LONGEST_SECONDS)
            seconds = len(samples) / rate
        return f"{segment[0]} {clip.start:.10g} {clip.start + seconds:.10g}"

    return tables | {
        name: {id_: closed(line, _cut_by(name, tables)) for id_, line in tables[name].items()}
        for name in SEGMENTS
        if name in tables
    }


def _in_kaldi_order(tables: Tables) -> tuple[Tables, dict[str, str]]:
    """With each id that changed. Ids that do not begin with their speakers were never meant for Kaldi, and stay."""
    speakers = tables.get("utt2spk", {})
    if not all(id_.startswith(speaker) for id_, speaker in speakers.items()):
        return tables, {}
    ordered = in_kaldi_order([Utterance(id_, speaker, "") for id_, speaker in speakers.items()])
    renamed = {u.former_id: u.id for u in ordered if isinstance(u, Utterance) and u.former_id}

    def has_ids(name: str) -> bool:
        if name in OF_RECORDINGS or name.startswith("reco2"):
            return "segments" not in tables and not (name == "video.scp" and "video_segments" in tables)
        return not (name in OF_SPEAKERS or name.startswith("spk2"))

    names = filter(has_ids, tables)
    return tables | {
        name: {renamed.get(id_, id_): line for id_, line in tables[name].items()} for name in names
    }, renamed


def _cut_by(segments: str, tables: Tables) -> str:
    return "wav.scp" if segments == "segments" and "wav.scp" in tables else "video.scp"


def _video_seconds(clip: Clip) -> float:
    from wordfuse.corpus.video import check_video  # slow to import

    return check_video(clip)


def _lines(path: Path) -> Iterator[tuple[int, str, str]]:
    return keyed_lines(path) if path.is_file() else iter(())


def _write(folder: Path, tables: Tables) -> None:
    by_speaker = {speaker: " ".join(ids) for speaker, ids in _by_speaker(tables).items()}
    for name, table in {**tables, "spk2utt": by_speaker}.items():
        write_keyed(folder / f".{name}.partial", table)
        (folder / f".{name}.partial").replace(folder / name)


def _portable(folder: Path) -> Tables:
    """The tables of a data dir that can be read as it is, with absolute paths."""
    read_data_dir(folder)
    tables = {name: read_keyed(folder / name) for name in _names(folder)}
    for name in (name for name in tables if name.endswith(".scp")):
        tables[name] = {key: locate(value, folder.absolute()) for key, value in tables[name].items()}
    return tables


def _check(folder: Path) -> Checked:
    if not is_data_dir(folder):
        raise InputError(f"{folder} is not a data dir: it has no wav.scp, feats.scp or video.scp.")
    checked, unclear = Checked({"text": {}, "utt2spk": {}}, {}, []), dict[str, str]()
    tables = checked.tables
    for name in _names(folder):
        table = tables.setdefault(name, {})
        for number, key, value in keyed_lines(folder / name):
            if table.get(key) == value:
                checked.harmless.append(f"{name}:{number} repeats an earlier line")
            elif table.setdefault(key, value) != value or not value:
                unclear.setdefault(key, f"{name}:{number} {'lists it again, differently' if value else 'is empty'}")
    for id_ in sorted(_ids(tables)):
        try:
            if cause := unclear.get(id_) or unclear.get(_recording(tables, id_)):
                raise InputError(cause)
            _check_entries(tables, id_)
            _check_recordings(folder.absolute(), checked, id_)
        except (InputError, FileNotFoundError) as error:
            checked.unusable[id_] = describe(error)
    return checked


def _check_entries(tables: Tables, id_: str) -> None:
    for name in "text", "utt2spk", "segments", "wav.scp" if "wav.scp" in tables else "feats.scp":
        if name in tables and (_recording(tables, id_) if name in OF_RECORDINGS else id_) not in tables[name]:
            raise InputError(f"{name} lacks it")
    if len(tables["text"][id_].split()) > 1:
        raise InputError("`text` has more than one word: join the parts of a phrase with _")
    if not tables.get("utt2fold", {}).get(id_, "0").isdecimal() or not is_time(tables.get("utt2dur", {}).get(id_, "0")):
        raise InputError("its entry in utt2fold or utt2dur is not a number")


def _check_recordings(folder: Path, checked: Checked, id_: str) -> None:
    tables = checked.tables

    def clip(scp: str, segments: str) -> Clip | None:
        line = tables.get(segments, tables.get("segments", {})).get(id_, f"{id_} 0 -1")
        if not (segment := parse_segment(line)):
            raise InputError("its segment has no start and later end in seconds")
        source = tables.get(scp, {}).get(segment[0])
        return as_clip(locate(source, folder), *segment[1:]) if source else None

    audio, video = clip("wav.scp", "segments"), clip("video.scp", "video_segments")
    if audio and is_silent(read_audio(audio, LONGEST_SECONDS)[0]) and not video:
        raise InputError(f"{audio.path} is silent")
    if video:
        _video_seconds(video)
    try:
        if id_ in tables.get("feats.scp", ()):
            read_features(locate(tables["feats.scp"][id_], folder))
    except (InputError, FileNotFoundError) as error:
        if not audio:
            raise
        checked.harmless.append(f"feats.scp's entry for {id_} cannot be used: {describe(error)}")
        del tables["feats.scp"][id_]


def _recording(tables: Tables, id_: str) -> str:
    return (tables.get("segments", {}).get(id_, "").split() or [id_])[0]


def _ids(tables: Tables) -> set[str]:
    names = (*OF_UTTERANCES, "utt2spk", *(() if "segments" in tables else OF_RECORDINGS))
    return {id_ for name in names for id_ in tables.get(name, ())}


def _by_speaker(tables: Tables) -> dict[str, list[str]]:
    speakers = defaultdict(list)
    for id_, speaker in sorted(tables.get("utt2spk", {}).items()):
        speakers[speaker].append(id_)
    return speakers


def _only(tables: Tables, ids: set[str]) -> Tables:
    films = {line.split()[0] for id_, line in tables.get("video_segments", {}).items() if id_ in ids}
    recordings = {_recording(tables, id_) for id_ in ids} | films
    speakers = {speaker for id_, speaker in tables.get("utt2spk", {}).items() if id_ in ids}

    def keys(name: str) -> set[str]:
        if name in OF_RECORDINGS or name.startswith("reco2"):
            return recordings
        return speakers if name in OF_SPEAKERS or name.startswith("spk2") else ids

    return {name: {key: table[key] for key in table.keys() & keys(name)} for name, table in tables.items()}
