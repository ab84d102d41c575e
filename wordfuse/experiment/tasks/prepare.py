"""Stage 1: from a corpus to `data/clean`, with every recording opened and checked."""

import shlex
from collections.abc import Sequence
from pathlib import Path

from wordfuse.corpus.corrections import Corrections
from wordfuse.corpus.datadir import write_data_dir
from wordfuse.corpus.importer import Importer
from wordfuse.corpus.intake import take_in
from wordfuse.corpus.settings import MAX_WORDS, FoldSettings
from wordfuse.corpus.splits import assign_folds, main_splits
from wordfuse.corpus.utterance import Fault, Utterance
from wordfuse.errors import InputError, counted, fault_list, some
from wordfuse.experiment.output import Output
from wordfuse.textfiles import read_text, write_keyed, write_text

FAULTS_FILE = Path("data/faults.txt")


def run(out: Output, importer: Path, corpus: Path, rate: int, folds: FoldSettings, corrections: str) -> None:
    loaded = Importer.load(importer)
    found = loaded.utterances(corpus, out.folder)
    if not any(isinstance(item, Utterance) for item in found):
        example = "".join(f" For one, {item.cause}." for item in found[:1] if isinstance(item, Fault))
        raise InputError(f"{corpus} has no recordings that local/{importer.name} knows.{example} {loaded.source}")
    fixes = Corrections.read(Path(corrections)) if corrections else Corrections()
    kept = fixes.apply(found)
    if (words := len({item.word for item in kept if isinstance(item, Utterance)})) > MAX_WORDS:
        raise InputError(f"the corpus has {words:,} different words, and the limit is {MAX_WORDS:,}.")

    intake = take_in(kept, rate, out.folder)
    if intake.faults:
        raise _all_faults(intake.faults, len(kept), corrections)
    if len({utterance.word for utterance in intake.utterances}) < 2:
        raise InputError(f"{corpus} has fewer than two different words, so there is nothing to tell apart.")
    utterances = assign_folds(intake.utterances, folds)
    write_data_dir(out.folder, utterances, out.published)
    write_keyed(out.folder / "utt2hash", intake.digests)
    if loaded.label:
        write_text(out.folder / "label", loaded.label + "\n")

    _describe(out, utterances, loaded.label)
    if len(kept) < len(found):
        out.note(f"corrections leave out {len(found) - len(kept):,} of {len(found):,} recordings")
    if unknown := sorted({*fixes.excluded, *fixes.words} - {item.id for item in found}):
        out.note(f"corrections name recordings that the corpus does not have: {some(unknown)}")


def _all_faults(faults: Sequence[Fault], total: int, corrections: str) -> InputError:
    """The error, and a corrections file that is the user's own with these recordings excluded."""
    earlier = read_text(Path(corrections)).rstrip("\n") + "\n" if corrections else ""
    lines = [f"{fault.id}  {fault.cause}".encode(errors="replace").decode() for fault in faults]
    write_text(FAULTS_FILE, earlier + "".join(f"{line.replace('  ', ' exclude  ', 1)}\n" for line in lines))
    option = shlex.quote(f"corrections={FAULTS_FILE.absolute()}")
    remedy = f"Repair them, or leave them out by rerunning with: --set {option}"
    return fault_list(f"{len(faults):,} of {total:,} recordings cannot be used", lines, remedy)


def _describe(out: Output, utterances: Sequence[Utterance], label: str) -> None:
    speakers, words = {u.speaker for u in utterances}, {u.word for u in utterances}
    folds = main_splits(utterances)[:-1]
    out.note(
        f"{len(utterances):,} recordings of {len(words):,} words by {counted(len(speakers), 'speaker')}, "
        f"in {counted(len(folds), 'fold')}{f' ({label})' if label else ''}"
    )
    if any(fold.shares_speakers for fold in folds):
        out.note("the same speakers are trained and tested on, so all results are speaker-dependent")
    for fold in folds:
        if untrained := sorted({u.word for u in fold.test} - {u.word for u in fold.train}):
            out.note(f"{fold.name} has no training data for {some(untrained)}: those tests count as errors")
