"""What a corpus holds, once its importer, the settings and the user's corrections have had their say."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from wordfuse.corpus.corrections import as_written, corrected
from wordfuse.corpus.ids import in_kaldi_order
from wordfuse.corpus.importer import Importer
from wordfuse.corpus.microphones import Found
from wordfuse.corpus.names import merge_notes, name_key, spellings
from wordfuse.corpus.reading import Reading
from wordfuse.corpus.roles import INTRUDERS, NOT_SPEECH
from wordfuse.corpus.settings import MAX_WORDS, CorpusSettings, FoldSettings
from wordfuse.corpus.speakers import name_speakers
from wordfuse.corpus.utterance import NOBODY, UNKNOWN, Fault, Utterance
from wordfuse.errors import InputError, counted, fault_list, some
from wordfuse.textfiles import keyed_lines, read_text, token, write_text

FAULTS_FILE = Path("data/faults.txt")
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
    speaker_pattern: str,
    settings: CorpusSettings,
    folds: FoldSettings,
    corrections: str,
) -> Listing:
    """The ids, speakers and words are final. No recording has been checked yet."""
    loaded = Importer.load(importer)
    lexicon = [word for _, word, _ in keyed_lines(Path(settings.lexicon))] if settings.lexicon else []
    vocabulary = frozenset(map(token, settings.vocabulary))
    reading = Reading(speaker_pattern, vocabulary, frozenset(lexicon), bool(folds.file or folds.test))
    found: Found = loaded.utterances(corpus, converted, reading)
    if not any(isinstance(item, Utterance) for item in found):
        example = "".join(f" For one, {item.cause}." for item in found[:1] if isinstance(item, Fault))
        raise InputError(f"{corpus} has no recordings that local/{importer.name} knows.{example} {loaded.source}")
    found = _one_spelling_of_speakers(name_speakers(found, reading, corpus), reading)
    found = in_kaldi_order(found)
    if renamed := [f"{u.former_id} is {u.id}" for u in _utterances(found) if u.former_id]:
        reading.notes.append(
            f"{counted(len(renamed), 'id')} changed to sort by speaker, as Kaldi requires: {some(renamed, 1)}"
        )
    if corrections:
        total, found = len(found), corrected(found, Path(corrections))
        if len(found) < total:
            reading.notes.append(f"corrections leave out {total - len(found):,} of {total:,} recordings")
    found = _in_vocabulary(_wanted(found, settings, reading), reading)
    labels = [loaded.label, *(label for label in reading.labels if label != NO_SPEAKERS)]
    if all(utterance.speaker == NOBODY for utterance in _utterances(found)):
        labels.append(NO_SPEAKERS)
        reading.notes.append(f"{NO_SPEAKERS}. To find them in the paths, give: --set speaker_pattern=REGEX")
    # Each microphone's folder is read in turn, and may have the same to say.
    return Listing(found, "; ".join(filter(None, dict.fromkeys(labels))), list(dict.fromkeys(reading.notes)))


def report_faults(faults: Sequence[Fault], total: int, corrections: str) -> InputError:
    """The error, and a corrections file that is the user's own with these recordings excluded."""
    earlier = read_text(Path(corrections)).rstrip("\n") + "\n" if corrections else ""
    causes = [(as_written(fault.id), as_written(fault.cause).replace("\n", " ")) for fault in faults]
    write_text(FAULTS_FILE, earlier + "".join(f"{id_} exclude  {cause}\n" for id_, cause in causes))
    option = shlex.quote(f"corrections={FAULTS_FILE.absolute()}")
    remedy = f"Repair them, or leave them out by rerunning with: --set {option}"
    return fault_list(f"{len(faults):,} of {total:,} recordings cannot be used", list(map("  ".join, causes)), remedy)


def _utterances(found: Found) -> list[Utterance]:
    return [item for item in found if isinstance(item, Utterance)]


def _one_spelling_of_speakers(found: Found, reading: Reading) -> Found:
    chosen = spellings(utterance.speaker for utterance in _utterances(found))
    reading.notes += merge_notes("speaker", chosen)
    return [replace(item, speaker=chosen[item.speaker]) if isinstance(item, Utterance) else item for item in found]


def _wanted(found: Found, settings: CorpusSettings, reading: Reading) -> Found:
    """Without the words to leave out, and what is labelled as no speech."""
    words = {utterance.word for utterance in _utterances(found)} - (
        reading.vocabulary - {*map(token, settings.leave_out)}
    )
    keys = set(map(name_key, settings.leave_out))
    unwanted = {word for word in words if name_key(word) in keys}
    noise = set(filter(NOT_SPEECH.fullmatch, words)) - unwanted
    for why, left_out in ("corpus.leave_out leaves out", unwanted), ("as noise or silence, stage 1 leaves out", noise):
        kept = [item for item in found if not (isinstance(item, Utterance) and item.word in left_out)]
        if len(kept) < len(found):
            reading.notes.append(f"{why} {len(found) - len(kept):,} recordings: {some(sorted(left_out))}")
        found = kept
    return found


def _in_vocabulary(found: Found, reading: Reading) -> Found:
    """With one spelling of each word, and the intruders labelled as such."""
    vocabulary = reading.vocabulary
    words = [u.word for u in _utterances(found) if u.word in vocabulary or not INTRUDERS.fullmatch(u.word)]
    chosen = spellings(words, vocabulary, reading.lexicon)
    chosen = {word: spelt for word, spelt in chosen.items() if spelt in vocabulary or not vocabulary or not word}
    reading.notes += merge_notes("word", chosen)
    if (count := len(set(chosen.values()))) > MAX_WORDS:
        raise InputError(f"the corpus has {count:,} different words, and the limit is {MAX_WORDS:,}.")
    return [
        replace(item, word=chosen.get(item.word, UNKNOWN)) if isinstance(item, Utterance) else item for item in found
    ]
