"""What a corpus holds, once its importer, the settings and the user's corrections have had their say."""

import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from wordfuse.corpus.layouts.ids import in_kaldi_order
from wordfuse.corpus.layouts.reading import Reading
from wordfuse.corpus.layouts.roles import INTRUDERS, NOT_SPEECH
from wordfuse.corpus.layouts.speakers import name_speakers
from wordfuse.corpus.names import merge_notes, name_key, spellings, unpunctuated
from wordfuse.corpus.settings import MAX_WORDS, CorpusSettings, FoldSettings
from wordfuse.corpus.utterance import (
    NOBODY,
    UNKNOWN,
    Fault,
    Found,
    Utterance,
    faults_in,
    has_sentences,
    utterances_in,
    word_counts,
)
from wordfuse.errors import InputError, counted, fault_list, some
from wordfuse.intake.corrections import as_written, corrected
from wordfuse.intake.importer import Importer
from wordfuse.textfiles import keyed_lines, read_text, token, write_text

FAULTS_FILE = Path("data/faults.txt")
_MARK = re.compile(r"<.+>|\[.+\]|\+\+.+\+\+|!sil", re.IGNORECASE)  # as Kaldi's and Sphinx's transcripts have them
STRAY_SHARE = 0.05  # fewer sentences among isolated words are more likely slips
NO_SPEAKERS = "the speakers are not known, so the figures are not speaker-independent"


@dataclass(frozen=True)
class Listing:
    found: Found
    label: str  # what readers of any result must be told
    notes: list[str]  # for the user


def list_corpus(
    importer: Path,
    corpus: Path,
    converted: Path,
    speaker_pattern: str | None,
    settings: CorpusSettings,
    folds: FoldSettings,
    corrections: Path | None,
) -> Listing:
    """The ids, speakers and words are final. No recording has been checked yet."""
    loaded = Importer.load(importer)
    lexicon = [word for _, word, _ in keyed_lines(settings.lexicon)] if settings.lexicon else []
    vocabulary = frozenset(map(token, settings.vocabulary))
    reading = Reading(speaker_pattern, vocabulary, frozenset(lexicon), bool(folds.file or folds.test))
    reading.sentences = settings.sentences
    return list_with(loaded, reading, corpus, converted, settings, corrections)


def list_with(
    loaded: Importer,
    reading: Reading,
    corpus: Path,
    converted: Path,
    settings: CorpusSettings,
    corrections: Path | None,
) -> Listing:
    found = loaded.utterances(corpus, converted, reading)
    if not utterances_in(found):
        example = "".join(f" For one, {fault.cause}." for fault in faults_in(found)[:1])
        raise InputError(f"{corpus} has no recordings that local/{loaded.path.name} knows.{example} {loaded.source}")
    found = name_speakers(found, reading, corpus)
    utterances = in_kaldi_order(_one_spelling_of_speakers(utterances_in(found), reading))
    if renamed := [f"{u.former_id} is {u.id}" for u in utterances if u.former_id]:
        count = counted(len(renamed), "id")
        reading.notes.append(f"{count} changed to sort by speaker, as Kaldi requires: {some(renamed, 1)}")
    found = [*utterances, *faults_in(found)]
    if corrections:
        total, found = len(found), corrected(found, corrections)
        if len(found) < total:
            reading.notes.append(f"corrections leave out {total - len(found):,} of {total:,} recordings")
    utterances = _in_vocabulary(_wanted(_as_spoken(utterances_in(found), reading), settings, reading), reading)
    labels = [loaded.label, *(label for label in reading.labels if label != NO_SPEAKERS)]
    if all(utterance.speaker == NOBODY for utterance in utterances):
        labels.append(NO_SPEAKERS)
        reading.notes.append(f"{NO_SPEAKERS}. To find them in the paths, give: --set speaker_pattern=REGEX")
    # Each microphone's folder is read in turn, and may have the same to say.
    label, notes = "; ".join(filter(None, dict.fromkeys(labels))), list(dict.fromkeys(reading.notes))
    return Listing([*utterances, *faults_in(found)], label, notes)


def report_faults(faults: Sequence[Fault], total: int, corrections: Path | None) -> InputError:
    """The error, and a corrections file that is the user's own with these recordings excluded."""
    earlier = read_text(corrections).rstrip("\n") + "\n" if corrections else ""
    causes = [(as_written(fault.id), as_written(fault.cause).replace("\n", " ")) for fault in faults]
    write_text(FAULTS_FILE, earlier + "".join(f"{id_} exclude  {cause}\n" for id_, cause in causes))
    option = shlex.quote(f"corrections={FAULTS_FILE.absolute()}")
    remedy = f"Repair them, or leave them out by rerunning with: --set {option}"
    return fault_list(f"{len(faults):,} of {total:,} recordings cannot be used", list(map("  ".join, causes)), remedy)


def _one_spelling_of_speakers(utterances: Sequence[Utterance], reading: Reading) -> list[Utterance]:
    chosen = spellings(utterance.speaker for utterance in utterances)
    reading.notes += merge_notes("speaker", chosen)
    return [u if chosen[u.speaker] == u.speaker else replace(u, speaker=chosen[u.speaker]) for u in utterances]


def _as_spoken(utterances: Sequence[Utterance], reading: Reading) -> Sequence[Utterance]:
    """Sentences without their punctuation, and without marks such as `<s>` and `[noise]`."""
    if not has_sentences(utterances):
        return utterances
    several = [f"{utterance.id} ({utterance.word})" for utterance in utterances if " " in utterance.word]
    if reading.sentences == "auto" and len(several) < STRAY_SHARE * len(utterances):
        raise InputError(
            f"only {len(several):,} of {len(utterances):,} transcripts have several words: {some(several, 3)}. Mend "
            "them, or say whether they are sentences or commands, with: --set corpus.sentences=true (or false)"
        )
    written = word_counts(utterances).keys() - reading.vocabulary
    marks = {word for word in written if _MARK.fullmatch(word) and word.casefold() != UNKNOWN}
    if shown := sorted(marks - {"<s>", "</s>"}):
        reading.notes.append(f"these are taken as marks in the transcripts, and not as words: {some(shown, 10)}")
    plain = {word: "" if word in marks else unpunctuated(word) for word in written - reading.lexicon | marks}
    said = (filter(None, (plain.get(word, word) for word in utterance.words)) for utterance in utterances)
    return [replace(u, word=" ".join(words) or UNKNOWN) for u, words in zip(utterances, said, strict=True)]


def _wanted(utterances: Sequence[Utterance], settings: CorpusSettings, reading: Reading) -> list[Utterance]:
    """Without the words to leave out, and what is labelled as no speech."""
    labels = {u.word for u in utterances} - (reading.vocabulary - {*map(token, settings.leave_out)})
    keys = set(map(name_key, settings.leave_out))
    unwanted = {label for label in labels if any(name_key(word) in keys for word in label.split())}
    noise = set(filter(NOT_SPEECH.fullmatch, labels)) - unwanted
    for why, left_out in ("corpus.leave_out leaves out", unwanted), ("as noise or silence, stage 1 leaves out", noise):
        if count := sum(u.word in left_out for u in utterances):
            reading.notes.append(f"{why} {count:,} recordings: {some(sorted(left_out))}")
    return [u for u in utterances if u.word not in unwanted and u.word not in noise]


def _in_vocabulary(utterances: Sequence[Utterance], reading: Reading) -> list[Utterance]:
    """With one spelling of each word, and the intruders labelled as such. One other word makes a sentence one."""
    vocabulary = reading.vocabulary
    labels = [u.word for u in utterances if u.word in vocabulary or not INTRUDERS.fullmatch(u.word)]
    words = [word for label in labels for word in label.split(" ") if word.casefold() != UNKNOWN]
    chosen = spellings(words, vocabulary or reading.known, reading.lexicon)
    chosen = {word: spelt for word, spelt in chosen.items() if spelt in vocabulary or not vocabulary or not word}
    reading.notes += merge_notes("word", chosen)
    if (count := len(set(chosen.values()))) > MAX_WORDS:
        raise InputError(f"the corpus has {count:,} different words, and the limit is {MAX_WORDS:,}.")
    known = (label for label in set(labels) if chosen.keys() >= {*label.split(" ")})
    spelt = {label: " ".join(chosen[word] for word in label.split(" ")) for label in known}
    if lost := [u.id for u in utterances if " " in u.word and UNKNOWN in u.word.casefold().split()]:
        reading.notes.append(f"sentences that have {UNKNOWN} are intruders, and are not trained on: {some(lost, 3)}")
    return [u if spelt.get(u.word) == u.word else replace(u, word=spelt.get(u.word, UNKNOWN)) for u in utterances]
