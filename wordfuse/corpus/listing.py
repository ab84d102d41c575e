"""What a corpus holds, once its importer, the settings and the user's corrections have had their say."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from wordfuse.corpus.corrections import Corrections
from wordfuse.corpus.importer import Importer
from wordfuse.corpus.layouts import NOBODY, with_speakers
from wordfuse.corpus.microphones import Found
from wordfuse.corpus.settings import MAX_WORDS, CorpusSettings, FoldSettings
from wordfuse.corpus.utterance import UNKNOWN, Fault, Utterance
from wordfuse.errors import InputError, fault_list, some
from wordfuse.textfiles import read_text, token, write_text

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
    notes: list[str] = []
    loaded = Importer.load(importer)
    found: Found = loaded.utterances(corpus, converted)
    if not any(isinstance(item, Utterance) for item in found):
        example = "".join(f" For one, {item.cause}." for item in found[:1] if isinstance(item, Fault))
        raise InputError(f"{corpus} has no recordings that local/{importer.name} knows.{example} {loaded.source}")
    if speaker_pattern:
        found = list(with_speakers(found, speaker_pattern, corpus))
        if {item.speaker == item.word for item in found if isinstance(item, Utterance)} == {True}:
            raise InputError(
                "speaker_pattern finds the words. The corpus's first folders must be those; or give a list."
            )
    kept = _in_vocabulary(notes, _corrected(notes, found, corrections), settings)
    labels = [loaded.label]
    if all(item.speaker == NOBODY for item in kept if isinstance(item, Utterance)):
        labels.append(NO_SPEAKERS)
        notes.append(f"{NO_SPEAKERS}. To find them in the paths, give: --set speaker_pattern=REGEX")
    return Listing(kept, "; ".join(filter(None, labels)), notes)


def _corrected(notes: list[str], found: Found, corrections: str) -> Found:
    fixes = Corrections.read(Path(corrections)) if corrections else Corrections()
    if len(kept := fixes.apply(found)) < len(found):
        notes.append(f"corrections leave out {len(found) - len(kept):,} of {len(found):,} recordings")
    if unknown := sorted({*fixes.excluded, *fixes.words} - {item.id for item in found}):
        notes.append(f"corrections name recordings that the corpus does not have: {some(unknown)}")
    return kept


def _in_vocabulary(notes: list[str], found: Found, settings: CorpusSettings) -> Found:
    """Without the words to leave out, and with the intruders labelled as such."""
    vocabulary, unwanted = set(map(token, settings.vocabulary)), set(map(token, settings.leave_out))
    kept = [item for item in found if not (isinstance(item, Utterance) and item.word in unwanted)]
    if len(kept) < len(found):
        notes.append(f"corpus.leave_out leaves out {len(found) - len(kept):,} recordings")
    kept = [_as_intruder(item, vocabulary) if isinstance(item, Utterance) else item for item in kept]
    if (words := len({item.word for item in kept if isinstance(item, Utterance)})) > MAX_WORDS:
        raise InputError(f"the corpus has {words:,} different words, and the limit is {MAX_WORDS:,}.")
    return kept


def _as_intruder(utterance: Utterance, vocabulary: set[str]) -> Utterance:
    known = utterance.word in vocabulary if vocabulary else utterance.word.casefold() != UNKNOWN
    return utterance if known or not utterance.word else replace(utterance, word=UNKNOWN)


def report_faults(faults: Sequence[Fault], total: int, corrections: str) -> InputError:
    """The error, and a corrections file that is the user's own with these recordings excluded."""
    earlier = read_text(Path(corrections)).rstrip("\n") + "\n" if corrections else ""
    lines = [f"{fault.id}  {fault.cause}".encode(errors="replace").decode() for fault in faults]
    write_text(FAULTS_FILE, earlier + "".join(f"{line.replace('  ', ' exclude  ', 1)}\n" for line in lines))
    option = shlex.quote(f"corrections={FAULTS_FILE.absolute()}")
    remedy = f"Repair them, or leave them out by rerunning with: --set {option}"
    return fault_list(f"{len(faults):,} of {total:,} recordings cannot be used", lines, remedy)
