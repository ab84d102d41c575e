"""Stage 1: from a corpus to `data/clean`, with every recording opened and checked."""

import importlib
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from wordfuse.corpus.copies import Copies, find_copies
from wordfuse.corpus.datadir import as_people, write_data_dir, write_label
from wordfuse.corpus.intake import Intake, take_in
from wordfuse.corpus.listing import list_corpus, report_faults
from wordfuse.corpus.microphones import split_channels, usual_channels
from wordfuse.corpus.rates import usual_rate, write_rates
from wordfuse.corpus.settings import HIGHEST_AUTO_RATE, CorpusSettings, FoldSettings
from wordfuse.corpus.shards import shards
from wordfuse.corpus.splits import assign_folds, main_splits
from wordfuse.corpus.utterance import UNKNOWN, Utterance
from wordfuse.errors import InputError, counted, some
from wordfuse.experiment.output import Output
from wordfuse.textfiles import isolated, token, write_keyed, write_text, write_tsv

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
    listing = list_corpus(importer, corpus, out.folder, speaker_pattern, settings, folds, corrections)
    for note in listing.notes:
        out.note(note)
    kept = listing.found
    if (channels := usual_channels(kept)) == 2 and settings.stereo == "average":
        out.note("the two channels are averaged. If they are two microphones, give: --set corpus.stereo=microphones")
    elif channels > 1:
        kept = list(split_channels(kept, channels))
    if settings.rate == "auto":
        settings = settings.model_copy(update={"rate": usual_rate(kept)})
        if settings.hertz < HIGHEST_AUTO_RATE:
            out.note(f"all audio is stored at {settings.hertz:,} Hz, which suits most recordings (corpus.rate=auto)")
    intake = take_in(kept, settings, out.folder)
    copies = find_copies(intake)
    if faults := intake.faults + copies.faults:
        raise report_faults(faults, len(kept), corrections)
    if len(recorded := {utterance.word for utterance in intake.utterances} - {UNKNOWN}) < 2:
        raise InputError(f"{corpus} has fewer than two different words to learn, so there is nothing to tell apart.")
    utterances = assign_folds(intake.utterances, folds, copies.originals, copies.people)
    intake.discard(copies.originals)
    _write(out, out.folder, utterances, intake)
    write_text(out.folder / "rate", f"{intake.rate}\n")
    write_keyed(out.folder / "utt2hash", intake.digests)
    write_label(out.folder, listing.label)

    _describe(out, as_people(utterances, copies.people), listing.label)
    if copies.originals:
        _write_copies(out, copies, utterances)
    if raised := [u.id for u in utterances if u.audio and intake.rates[u.audio] < intake.rate]:
        count = counted(len(raised), "recording")
        out.note(f"{count} raised to {intake.rate:,} Hz; noise will be kept to the band of each: {some(raised, 3)}")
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
        for name, part in parts.items():
            _write(out, out.folder / name, part, intake)
            for number, heard in enumerate(zip(*(intake.heard.get(u.id, ()) for u in part), strict=True), 1):
                _write(out, out.folder / name / f"mic{number}", heard, intake)


def _write(out: Output, folder: Path, utterances: Sequence[Utterance], intake: Intake) -> None:
    write_data_dir(folder, utterances, out.published)
    write_rates(folder, {u.id: intake.rates[u.audio] for u in utterances if u.audio}, intake.rate)


def _write_copies(out: Output, copies: Copies, utterances: Sequence[Utterance]) -> None:
    write_tsv(out.folder / "copies.tsv", ["left_out", "copy_of"], sorted(copies.originals.items()))
    pairs = [f"{copy} (of {original})" for copy, original in sorted(copies.originals.items())]
    out.note(
        f"{counted(len(pairs), 'recording')} left out for being a copy of another: {some(pairs, 3)}. "
        f"{out.final}/copies.tsv lists all"
    )
    if copies.people:
        write_keyed(out.folder / "spk2person", {u.speaker: copies.people.get(u.speaker, u.speaker) for u in utterances})
        names = [f"{speaker} is {person}" for speaker, person in sorted(copies.people.items()) if speaker != person]
        out.note(f"speakers who share recordings are one person, whom no split divides: {some(names)}")


def _write_microphones(out: Output, intake: Intake) -> None:
    by_microphone = list(zip(*intake.heard.values(), strict=True))
    numbers = range(1, len(by_microphone) + 1)
    flags = {id_: " ".join(str(int(k not in absent)) for k in numbers) for id_, absent in intake.absent.items()}
    write_keyed(out.folder / "utt2mics", flags)
    out.note(f"{len(numbers)} microphones; a system that is not of microphones listens to the first")
    for number, utterances in zip(numbers, by_microphone, strict=True):
        _write(out, out.folder / f"mic{number}", utterances, intake)
        if lost := [id_ for id_, absent in intake.absent.items() if number in absent]:
            out.note(
                f"mic{number} is missing or silent in {counted(len(lost), 'utterance')}: {some(lost, 3)}. They are "
                "errors for it, and fusions use the others."
            )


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
