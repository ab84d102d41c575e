"""Checking, fixing, cutting down and combining a user's data dirs. These work on the tables as they are written."""

import shutil
import tempfile
import time
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from wordfuse.corpus.archive import read_features
from wordfuse.corpus.datadir import read_data_dir
from wordfuse.corpus.layouts import find_utterances, locate
from wordfuse.corpus.layouts.ids import in_kaldi_order
from wordfuse.corpus.settings import CorpusSettings
from wordfuse.corpus.tables import SEGMENTS, DataDir, Tables, as_clip, by_speaker, ids_of, key_of, parse_segment
from wordfuse.corpus.utterance import UNKNOWN, Utterance, utterances_in
from wordfuse.errors import InputError, describe, fault_list, some
from wordfuse.intake.companions import carry_over, check_same_features
from wordfuse.intake.take_in import take_in
from wordfuse.media.audio import read_audio
from wordfuse.media.video import check_video
from wordfuse.textfiles import composed, read_keyed, write_keyed

INCOMPLETE = "video.scp", "video_segments", "missing", "utt2rate", "spk2person"  # tables that need not list all
OUT_OF_ORDER = "utt2spk is not in order by speaker when it is sorted by id, as Kaldi requires"
LONGEST_SECONDS = 3600.0  # of a recording that is still to be split


def validate(folder: Path) -> int:
    """The number of utterances, each of which has been opened. All faults are raised together."""
    tables, unusable, harmless = _check(folder)
    faults = [f"{id_}  {cause}" for id_, cause in unusable.items()] + harmless
    faults += [f"{name} is not sorted" for name, table in tables.items() if list(table) != sorted(table)]
    written = read_keyed(folder / "spk2utt") if (folder / "spk2utt").is_file() else {}
    if not unusable and {key: " ".join(ids.split()) for key, ids in written.items()} != by_speaker(tables["utt2spk"]):
        faults.append("spk2utt or utt2spk is missing, or they do not agree")
    speakers = [speaker for _, speaker in sorted(tables["utt2spk"].items())]
    if speakers != sorted(speakers) and _is_meant_for_kaldi(tables):
        faults.append(OUT_OF_ORDER)
    elif speakers != sorted(speakers):
        print(f"note: {OUT_OF_ORDER}. Stage 1 reads it; for Kaldi, begin each id with its speaker.")
    if faults:
        raise fault_list(f"{folder} has faults", faults, "Repair them, or run utils/fix_data_dir.py.")
    return len(ids_of(tables))


def fix(folder: Path) -> tuple[dict[str, str], list[str], Path]:
    """Sort the tables, and drop what cannot be used.

    Returns why each utterance was dropped, what else was mended, and the folder of the backup.
    """
    tables, dropped, mended = _check(folder)
    if not (kept := ids_of(tables) - dropped.keys()):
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
        carry_over([folder / name for folder in folders], out / name, ids_of(tables), renamed)
    tables, left_out = combined["."]
    notes = [f"{name} is left out, since not all the data dirs have it" for name in left_out]
    return len(ids_of(tables)), notes + [f"{old} is now {new}, to sort by speaker" for old, new in renamed.items()]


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


def _microphones(folder: Path) -> list[Path]:
    """The data dirs within it, as stages 1 and 2 write them."""
    return [path for path in sorted(folder.glob("mic[0-9]*")) if (path / "utt2spk").is_file()]


def _closed(tables: Tables, folder: Path) -> Tables:
    """With a time for each segment that ends at -1, which Kaldi's validator refuses."""

    def closed(line: str, scp: str) -> str:
        if not (segment := parse_segment(line)) or segment[2] is not None or segment[0] not in tables.get(scp, ()):
            return line
        clip = as_clip(locate(tables[scp][segment[0]], folder.absolute()), segment[1])
        if scp == "video.scp":
            seconds = check_video(clip)
        else:
            samples, rate = read_audio(clip, LONGEST_SECONDS)
            seconds = len(samples) / rate
        return f"{segment[0]} {clip.start:.10g} {clip.start + seconds:.10g}"

    cut = {name: _cut_by(name, tables) for name in SEGMENTS if name in tables}
    return tables | {name: {id_: closed(line, scp) for id_, line in tables[name].items()} for name, scp in cut.items()}


def _is_meant_for_kaldi(tables: Tables) -> bool:
    return all(id_.startswith(speaker) for id_, speaker in tables.get("utt2spk", {}).items())


def _in_kaldi_order(tables: Tables) -> tuple[Tables, dict[str, str]]:
    """With each id that changed. Ids that do not begin with their speakers stay."""
    speakers = tables.get("utt2spk", {}) if _is_meant_for_kaldi(tables) else {}
    ordered = in_kaldi_order([Utterance(id_, speaker, UNKNOWN) for id_, speaker in speakers.items()])
    renamed = {u.former_id: u.id for u in ordered if u.former_id}
    names = [name for name in tables if key_of(name, tables) == "utterance"]
    changed = {name: {renamed.get(id_, id_): line for id_, line in tables[name].items()} for name in names}
    return tables | changed, renamed


def _cut_by(segments: str, tables: Tables) -> str:
    return "wav.scp" if segments == "segments" and "wav.scp" in tables else "video.scp"


def _write(folder: Path, tables: Tables) -> None:
    for name, table in {**tables, "spk2utt": by_speaker(tables.get("utt2spk", {}))}.items():
        write_keyed(folder / f".{name}.partial", table)
        (folder / f".{name}.partial").replace(folder / name)


def _portable(folder: Path) -> Tables:
    """The tables of a data dir that can be read as it is, with absolute paths."""
    read_data_dir(folder)
    tables = DataDir(folder, all_tables=True).tables
    for name in (name for name in tables if name.endswith(".scp")):
        tables[name] = {key: locate(value, folder.absolute()) for key, value in tables[name].items()}
    return tables


def _check(folder: Path) -> tuple[Tables, dict[str, str], list[str]]:
    """As stage 1 checks it. Returns the tables, why each utterance cannot be used, and the faults that cost none."""
    data, found = DataDir(folder, all_tables=True), find_utterances(folder.absolute())
    settings = CorpusSettings(importer="none", long_pauses=True)  # only the user can say what a pause means
    with tempfile.TemporaryDirectory() as scratch:
        intake = take_in(found, settings, Path(scratch), store=lambda utterance, *_: utterance)
    tables, harmless = data.tables, data.repeats
    tables.setdefault("utt2spk", {id_: id_ for id_ in sorted(ids_of(tables))})
    for utterance in (u for u in utterances_in(found) if u.audio and u.features):
        try:
            read_features(str(utterance.features))
        except (InputError, FileNotFoundError) as error:
            harmless.append(f"feats.scp's entry for {utterance.id} cannot be used: {describe(error)}")
            del tables["feats.scp"][utterance.id]
    return tables, {fault.id: fault.cause for fault in intake.faults}, harmless


def _only(tables: Tables, ids: set[str]) -> Tables:
    cut = {composed(line.split()[0]) for name in SEGMENTS for id_, line in tables.get(name, {}).items() if id_ in ids}
    keys = {
        "utterance": ids,
        "recording": cut if "segments" in tables else cut | ids,
        "speaker": {speaker for id_, speaker in tables.get("utt2spk", {}).items() if id_ in ids},
    }
    return {
        name: {key: table[key] for key in table.keys() & keys[key_of(name, tables)]} for name, table in tables.items()
    }
