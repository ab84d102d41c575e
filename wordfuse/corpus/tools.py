"""Checking, fixing, cutting down and combining a user's data dirs. These work on the tables as they are written."""

import shutil
import time
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path

from wordfuse.corpus.archive import read_features
from wordfuse.corpus.audio import is_silent, read_audio
from wordfuse.corpus.datadir import as_clip, parse_segment, read_data_dir, write_data_dir
from wordfuse.corpus.layouts import NOBODY, is_data_dir, located
from wordfuse.corpus.settings import MAX_UTTERANCE_SECONDS
from wordfuse.corpus.utterance import Clip, Utterance
from wordfuse.errors import InputError, describe, fault_list, some
from wordfuse.textfiles import keyed_lines, write_keyed, write_text

REQUIRED = "text", "utt2spk"
OF_UTTERANCES = *REQUIRED, "segments", "video_segments", "feats.scp", "utt2dur", "utt2fold", "utt2num_frames"
OF_RECORDINGS = "wav.scp", "video.scp", "reco2dur"
OF_SPEAKERS = "spk2gender", "cmvn.scp"

Tables = dict[str, dict[str, str]]


def validate(folder: Path) -> int:
    """The number of utterances, each of which has been opened. All faults are raised together."""
    tables, dropped = _consistent(folder)
    faults = [f"{id_}  {cause}" for id_, cause in dropped.items()]
    faults += [f"{name} is not sorted" for name, table in tables.items() if list(table) != sorted(table)]
    written = (
        {key: value.split() for _, key, value in keyed_lines(folder / "spk2utt")}
        if (folder / "spk2utt").is_file()
        else {}
    )
    if not dropped and written != _by_speaker(tables):
        faults.append("spk2utt is missing, or does not agree with utt2spk")
    if faults:
        raise fault_list(
            f"{folder} has faults", faults, "Repair them, or drop those utterances with utils/fix_data_dir.py."
        )
    return len(_ids(tables))


def fix(folder: Path) -> tuple[dict[str, str], Path]:
    """Sort the tables, and drop what cannot be used. Returns why each was dropped, and the folder of the backup."""
    tables, dropped = _consistent(folder)
    if not (kept := _ids(tables) - dropped.keys()):
        causes = [f"{id_}  {cause}" for id_, cause in dropped.items()]
        raise fault_list(f"nothing would be left of {folder}, so it is unchanged", causes, "Repair these first.")
    backups = (folder / ".backup" / f"{time.strftime('%Y%m%d-%H%M%S')}-{number}" for number in range(1, 10**6))
    (backup := next(path for path in backups if not path.exists())).mkdir(parents=True)
    for name in *tables, "spk2utt":
        if (folder / name).is_file():
            shutil.copy2(folder / name, backup)
    write_text(backup / "dropped", "".join(f"{id_} {cause}\n" for id_, cause in dropped.items()))
    tables = _only(tables, kept)
    for name, table in (tables | {"spk2utt": {s: " ".join(ids) for s, ids in _by_speaker(tables).items()}}).items():
        write_keyed(folder / f".{name}.partial", table)
        (folder / f".{name}.partial").replace(folder / name)
    return dropped, backup


def subset(folder: Path, out: Path, wanted: Mapping[str, Collection[str]], exclude: bool) -> int:
    """`wanted` has names for any of `id`, `speaker` and `word`; an utterance must match all that it has."""
    utterances = _portable(folder)
    for field, names in wanted.items():
        if unknown := sorted(set(names) - {getattr(utterance, field) for utterance in utterances}):
            raise InputError(f"{folder} has no {field} {some(unknown)}.")
    chosen = [u for u in utterances if all(getattr(u, field) in names for field, names in wanted.items()) != exclude]
    return write_new(out, chosen)


def combine(folders: Sequence[Path], out: Path) -> int:
    combined: dict[str, Utterance] = {}
    clashes = [u.id for folder in folders for u in _portable(folder) if combined.setdefault(u.id, u) != u]
    if clashes:
        raise InputError(f"the data dirs have different utterances under the same ids: {some(clashes)}. Rename them.")
    for field, table in ("audio", "wav.scp"), ("word", "text"):
        if len({bool(getattr(utterance, field)) for utterance in combined.values()}) > 1:
            raise InputError(f"only some of the data dirs have `{table}`, so they cannot be combined.")
    return write_new(out, list(combined.values()))


def write_new(out: Path, utterances: Sequence[Utterance]) -> int:
    check_new(out)
    if not utterances:
        raise InputError("no utterance is left.")
    write_data_dir(out, utterances)
    return len(utterances)


def check_new(out: Path) -> None:
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise InputError(f"{out} is not empty. Name a new folder.")


def _portable(folder: Path) -> list[Utterance]:
    """With absolute paths."""
    return located(read_data_dir(folder.absolute()), folder.absolute())


def _consistent(folder: Path) -> tuple[Tables, dict[str, str]]:
    """The tables in their own order, and why each utterance that cannot be used cannot."""
    if not is_data_dir(folder):
        raise InputError(f"{folder} is not a data dir: it has no wav.scp, feats.scp or video.scp.")
    tables: Tables = {}
    unclear: dict[str, str] = {}
    for name in *OF_UTTERANCES, *OF_RECORDINGS, *OF_SPEAKERS:
        for number, key, value in keyed_lines(folder / name) if (folder / name).is_file() else ():
            if tables.setdefault(name, {}).setdefault(key, value) != value or not value:
                unclear.setdefault(key, f"{name}:{number} {'lists it again, differently' if value else 'is empty'}")
    dropped = {}
    for id_ in sorted(_ids(tables)):
        if cause := unclear.get(id_) or unclear.get(_recording(tables, id_)) or next(_faults(folder, tables, id_), ""):
            dropped[id_] = cause
    return tables, dropped


def _faults(folder: Path, tables: Tables, id_: str) -> Iterator[str]:
    for name in *REQUIRED, "segments", "feats.scp" if "wav.scp" not in tables else "wav.scp":
        if name in tables and (_recording(tables, id_) if name in OF_RECORDINGS else id_) not in tables[name]:
            yield f"{name} lacks it"
    if len(tables.get("text", {}).get(id_, "").split()) > 1:
        yield "`text` has more than one word: join the parts of a phrase with _"
    try:
        utterance = _utterance(folder, tables, id_)
        if utterance.audio and is_silent(read_audio(utterance.audio, MAX_UTTERANCE_SECONDS)[0]) and not utterance.video:
            yield f"{utterance.audio.path} is silent"
        if utterance.features:
            read_features(utterance.features)
        if utterance.video:
            from wordfuse.corpus.video import check_video  # slow to import

            check_video(utterance.video)
    except (InputError, FileNotFoundError) as error:
        yield describe(error)


def _utterance(folder: Path, tables: Tables, id_: str) -> Utterance:
    def clip(scp: str, segments: str) -> Clip | None:
        line = tables.get(segments, tables.get("segments", {})).get(id_, f"{id_} 0 -1")
        if not (segment := parse_segment(line)):
            raise InputError("its segment has no start and later end in seconds")
        return as_clip(source, *segment[1:]) if (source := tables.get(scp, {}).get(segment[0])) else None

    features = tables.get("feats.scp", {}).get(id_)
    utterance = Utterance(id_, NOBODY, "", clip("wav.scp", "segments"), clip("video.scp", "video_segments"), features)
    return located([utterance], folder.absolute())[0]


def _recording(tables: Tables, id_: str) -> str:
    return (tables.get("segments", {}).get(id_, "").split() or [id_])[0]


def _ids(tables: Tables) -> set[str]:
    names = OF_UTTERANCES if "segments" in tables else (*OF_UTTERANCES, *OF_RECORDINGS)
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
    kept = (
        dict.fromkeys(OF_UTTERANCES, ids)
        | dict.fromkeys(OF_RECORDINGS, recordings)
        | dict.fromkeys(OF_SPEAKERS, speakers)
    )
    return {name: {key: value for key, value in table.items() if key in kept[name]} for name, table in tables.items()}
