"""What stage 1 tells the user of the corpus that it took in."""

from collections import Counter
from collections.abc import Iterator, Sequence

from wordfuse.corpus.splits import main_splits
from wordfuse.corpus.utterance import UNKNOWN, Utterance, has_sentences, word_counts
from wordfuse.errors import counted, some
from wordfuse.intake.copies import Copies
from wordfuse.intake.take_in import Intake
from wordfuse.textfiles import isolated, token

SHOWN_COUNTS = 40


def of_corpus(utterances: Sequence[Utterance], label: str, vocabulary: Sequence[str]) -> Iterator[str]:
    speakers, words = {u.speaker for u in utterances}, word_counts(utterances).keys()
    folds = main_splits(utterances)[:-1]
    kind = "sentences" if has_sentences(utterances) else "recordings"
    yield (
        f"{len(utterances):,} {kind} of {len(words):,} words by {counted(len(speakers), 'speaker')}, "
        f"in {counted(len(folds), 'fold')}{f' ({label})' if label else ''}"
    )
    for column, names in (
        ("speaker", [u.speaker for u in utterances]),
        ("word", [w for u in utterances for w in u.words]),
    ):
        totals = sorted(Counter(names).items())
        yield f"by {column}: {some([f'{isolated(name)} {count}' for name, count in totals], SHOWN_COUNTS)}"
    if 1 < len(speakers) < 4:
        yield "with so few speakers each fold tests one, and its figures and thresholds are rough: six are advised"
    if intruders := sum(utterance.word == UNKNOWN for utterance in utterances):
        yield f"{intruders:,} of them are intruders, which are tested in stage 9 and never trained on"
    if untested := [utterance.id for utterance in utterances if not utterance.fold]:
        yield f"{counted(len(untested), 'recording')} with fold 0 or none, so never tested: {some(untested, 3)}"
    if any(fold.shares_speakers for fold in folds):
        yield "the same speakers are trained and tested on, so all results are speaker-dependent"
    for fold in folds:
        if untrained := sorted(word_counts(fold.test).keys() - word_counts(fold.train)):
            yield f"{fold.name} has no training data for {some(untrained)}: those tests count as errors"
    if unrecorded := sorted(set(map(token, vocabulary)) - words):
        yield f"only phone models can recognise {some(unrecorded)} of corpus.vocabulary, for lack of recordings"


def of_recordings(utterances: Sequence[Utterance], intake: Intake, copies: Copies) -> Iterator[str]:
    if pairs := [f"{copy} (of {original})" for copy, original in sorted(copies.originals.items())]:
        count = counted(len(pairs), "recording")
        yield f"{count} left out for being a copy of another: {some(pairs, 3)}. data/clean/copies.tsv lists all"
    if names := [f"{speaker} is {person}" for speaker, person in sorted(copies.people.items()) if speaker != person]:
        yield f"speakers who share recordings are one person, whom no split divides: {some(names)}"
    if raised := [u.id for u in utterances if u.audio and intake.rates[u.audio] < intake.rate]:
        count = counted(len(raised), "recording")
        yield f"{count} raised to {intake.rate:,} Hz; noise will be kept to the band of each: {some(raised, 3)}"
    if intake.microphones:
        yield f"{len(intake.microphones)} microphones; a system that is not of microphones listens to the first"
    for number in intake.microphones:
        if lost := [id_ for id_, absent in intake.absent.items() if number in absent]:
            yield (
                f"mic{number} is missing or silent in {counted(len(lost), 'utterance')}: {some(lost, 3)}. They are "
                "errors for it, and fusions use the others."
            )
