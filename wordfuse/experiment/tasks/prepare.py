"""Stage 1: from a corpus to `data/clean`, with every recording opened and checked."""

import importlib
import shlex
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from wordfuse.corpus.corrections import Corrections
from wordfuse.corpus.datadir import write_data_dir
from wordfuse.corpus.importer import Importer
from wordfuse.corpus.intake import Intake, take_in
from wordfuse.corpus.layouts import NOBODY, with_speakers
from wordfuse.corpus.microphones import Found, split_channels, usual_channels
from wordfuse.corpus.settings import MAX_WORDS, CorpusSettings, FoldSettings
from wordfuse.corpus.shards import shards
from wordfuse.corpus.splits import assign_folds, main_splits
from wordfuse.corpus.utterance import UNKNOWN, Fault, Utterance
from wordfuse.errors import InputError, counted, fault_list, some
from wordfuse.experiment.output import Output
from wordfuse.textfiles import isolated, read_text, token, write_keyed, write_text, write_tsv

FAULTS_FILE = Path("data/faults.txt")
NO_SPEAKERS = "the speakers are not known, so the figures are not speaker-independent"
SHOWN_COUNTS = 40


def run(
    out: Output,
    importer: Path,
    corpus: Path,
    speaker_pattern: str,
    find_framing: bool,
    shard: int,
    settings: CorpusSettings,
    folds: FoldSettings,
    corrections: str,
) -> None:
    loaded = Importer.load(importer)
    found: Found = loaded.utterances(corpus, out.folder)
    if not any(isinstance(item, Utterance) for item in found):
        example = "".join(f" For one, {item.cause}." for item in found[:1] if isinstance(item, Fault))
        raise InputError(f"{corpus} has no recordings that local/{importer.name} knows.{example} {loaded.source}")
    if speaker_pattern:
        found = list(with_speakers(found, speaker_pattern, corpus))
        if {item.speaker == item.word for item in found if isinstance(item, Utterance)} == {True}:
            raise InputError(
                "speaker_pattern finds the words. The corpus's first folders must be those; or give a list."
            )
    kept = _in_vocabulary(out, _corrected(out, found, corrections), settings)
    if (channels := usual_channels(kept)) == 2 and settings.stereo == "average":
        out.note("the two channels are averaged. If they are two microphones, give: --set corpus.stereo=microphones")
    elif channels > 1:
        kept = list(split_channels(kept, channels))
    intake = take_in(kept, settings, out.folder)
    if intake.faults:
        raise _all_faults(intake.faults, len(kept), corrections)
    if len(recorded := {utterance.word for utterance in intake.utterances} - {UNKNOWN}) < 2:
        raise InputError(f"{corpus} has fewer than two different words to learn, so there is nothing to tell apart.")
    utterances = assign_folds(intake.utterances, folds)
    write_data_dir(out.folder, utterances, out.published)
    write_keyed(out.folder / "utt2hash", intake.digests)
    nameless = NO_SPEAKERS * all(utterance.speaker == NOBODY for utterance in utterances)
    if label := "; ".join(filter(None, [loaded.label, nameless])):
        write_text(out.folder / "label", label + "\n")

    _describe(out, utterances, loaded.label)
    if nameless:
        out.note(f"{nameless}. To find them in the paths, give: --set speaker_pattern=REGEX")
    if find_framing and (videos := [utterance.video for utterance in utterances if utterance.video]):
        # By name, so that only a recipe that asks for this is redone when that module changes.
        shows_faces = importlib.import_module("wordfuse.features.face").shows_faces
        framing, shown = ("face", "faces") if shows_faces(videos) else ("mouth", "only mouths")
        write_text(out.folder / "framing", framing + "\n")
        out.note(f"{len(videos):,} have video, which is taken to show {shown}")
    if unrecorded := sorted(set(map(token, settings.vocabulary)) - recorded):
        out.note(f"only phone models can recognise {some(unrecorded)} of corpus.vocabulary, for lack of recordings")
    if intake.heard:
        _write_microphones(out, intake)
    if len(parts := shards(utterances, shard)) > 1:
        for name, own in parts.items():
            write_data_dir(out.folder / name, own, out.published)
            for number, heard in enumerate(zip(*(intake.heard.get(u.id, ()) for u in own), strict=True), 1):
                write_data_dir(out.folder / name / f"mic{number}", heard, out.published)


def _corrected(out: Output, found: Found, corrections: str) -> Found:
    fixes = Corrections.read(Path(corrections)) if corrections else Corrections()
    if len(kept := fixes.apply(found)) < len(found):
        out.note(f"corrections leave out {len(found) - len(kept):,} of {len(found):,} recordings")
    if unknown := sorted({*fixes.excluded, *fixes.words} - {item.id for item in found}):
        out.note(f"corrections name recordings that the corpus does not have: {some(unknown)}")
    return kept


def _in_vocabulary(out: Output, found: Found, settings: CorpusSettings) -> Found:
    """Without the words to leave out, and with the intruders labelled as such."""
    vocabulary, unwanted = set(map(token, settings.vocabulary)), set(map(token, settings.leave_out))
    kept = [item for item in found if not (isinstance(item, Utterance) and item.word in unwanted)]
    if len(kept) < len(found):
        out.note(f"corpus.leave_out leaves out {len(found) - len(kept):,} recordings")
    kept = [_as_intruder(item, vocabulary) if isinstance(item, Utterance) else item for item in kept]
    if (words := len({item.word for item in kept if isinstance(item, Utterance)})) > MAX_WORDS:
        raise InputError(f"the corpus has {words:,} different words, and the limit is {MAX_WORDS:,}.")
    return kept


def _as_intruder(utterance: Utterance, vocabulary: set[str]) -> Utterance:
    known = utterance.word in vocabulary if vocabulary else utterance.word.casefold() != UNKNOWN
    return utterance if known or not utterance.word else replace(utterance, word=UNKNOWN)


def _write_microphones(out: Output, intake: Intake) -> None:
    by_microphone = list(zip(*intake.heard.values(), strict=True))
    numbers = range(1, len(by_microphone) + 1)
    flags = {id_: " ".join(str(int(k not in absent)) for k in numbers) for id_, absent in intake.absent.items()}
    write_keyed(out.folder / "utt2mics", flags)
    out.note(f"{len(numbers)} microphones; a system that is not of microphones listens to the first")
    for number, utterances in zip(numbers, by_microphone, strict=True):
        write_data_dir(out.folder / f"mic{number}", utterances, out.published)
        if lost := [id_ for id_, absent in intake.absent.items() if number in absent]:
            out.note(
                f"mic{number} is missing or silent in {counted(len(lost), 'utterance')}: {some(lost, 3)}. They are "
                "errors for it, and fusions use the others."
            )


def _all_faults(faults: Sequence[Fault], total: int, corrections: str) -> InputError:
    """The error, and a corrections file that is the user's own with these recordings excluded."""
    earlier = read_text(Path(corrections)).rstrip("\n") + "\n" if corrections else ""
    lines = [f"{fault.id}  {fault.cause}".encode(errors="replace").decode() for fault in faults]
    write_text(FAULTS_FILE, earlier + "".join(f"{line.replace('  ', ' exclude  ', 1)}\n" for line in lines))
    option = shlex.quote(f"corrections={FAULTS_FILE.absolute()}")
    remedy = f"Repair them, or leave them out by rerunning with: --set {option}"
    return fault_list(f"{len(faults):,} of {total:,} recordings cannot be used", lines, remedy)


def _describe(out: Output, utterances: Sequence[Utterance], label: str) -> None:
    speakers, words = {u.speaker for u in utterances}, {u.word for u in utterances} - {UNKNOWN}
    folds = main_splits(utterances)[:-1]
    out.note(
        f"{len(utterances):,} recordings of {len(words):,} words by {counted(len(speakers), 'speaker')}, "
        f"in {counted(len(folds), 'fold')}{f' ({label})' if label else ''}"
    )
    counts = Counter((utterance.speaker, utterance.word) for utterance in utterances)
    write_tsv(
        out.folder / "counts.tsv", ["speaker", "word", "recordings"], [(*key, counts[key]) for key in sorted(counts)]
    )
    for column in "speaker", "word":
        totals = sorted(Counter(getattr(utterance, column) for utterance in utterances).items())
        out.note(f"by {column}: {some([f'{isolated(name)} {count}' for name, count in totals], SHOWN_COUNTS)}")
    if 1 < len(speakers) < 4:
        out.note("with so few speakers each fold tests one, and its figures and thresholds are rough: six are advised")
    if intruders := sum(utterance.word == UNKNOWN for utterance in utterances):
        out.note(f"{intruders:,} of them are intruders, which are tested in stage 9 and never trained on")
    if untested := [utterance.id for utterance in utterances if not utterance.fold]:
        out.note(f"{counted(len(untested), 'recording')} with fold 0 or none, so never tested: {some(untested, 3)}")
    if any(fold.shares_speakers for fold in folds):
        out.note("the same speakers are trained and tested on, so all results are speaker-dependent")
    for fold in folds:
        if untrained := sorted({u.word for u in fold.test} - {u.word for u in fold.train} - {UNKNOWN}):
            out.note(f"{fold.name} has no training data for {some(untrained)}: those tests count as errors")
