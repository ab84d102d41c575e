"""`wordfuse adapt`: a new export that also knows a corpus's speakers and words."""

import tempfile
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import cast

from wordfuse.arrays import Array
from wordfuse.corpus.settings import CorpusSettings
from wordfuse.corpus.utterance import UNKNOWN, Fault, Found, Utterance, faults_in, utterances_in
from wordfuse.decisions.rejection import Rejector
from wordfuse.errors import InputError, counted, fault_list, some
from wordfuse.features.front_end import FrontEnd
from wordfuse.intake.take_in import take_in
from wordfuse.media.audio import is_silent
from wordfuse.models.head.head import Head
from wordfuse.models.head.training import adapt_head
from wordfuse.models.hmm.hmm import Hmm
from wordfuse.models.model import Model
from wordfuse.models.settings import HeadSettings
from wordfuse.models.takes import Take
from wordfuse.recognizer.export import GRAMMAR, Manifest, Stream, window_seconds
from wordfuse.recognizer.recordings import read_options, read_recordings
from wordfuse.simulate.variation import copies_of

FEW_TAKES = 3


def adapt(model_dir: Path, corpus: Path, out: Path, settings: Sequence[str] = ()) -> None:
    manifest, out = Manifest.load(model_dir), out.resolve()
    stream, model = _head_of(model_dir, manifest)
    if out.exists() and not (out.is_dir() and not any(out.iterdir())):
        raise InputError(f"{out} holds something already. Name a new or empty folder.")
    for name, folder in {"corpus": corpus, "export": model_dir}.items():
        if out.is_relative_to(folder.resolve()):
            raise InputError(f"{out} lies within the {name}. Name a folder elsewhere.")
    rate = model.features.rate
    assert rate
    with tempfile.TemporaryDirectory() as scratch:
        listing = read_recordings(corpus, model.hmm.words, Path(scratch), settings)
        print(*listing.notes, sep="\n", end="\n" if listing.notes else "")
        commands = [u for u in utterances_in(listing.found) if u.word != UNKNOWN]
        checked = CorpusSettings(importer="template", rate=rate, long_pauses=read_options(settings).long_pauses)
        sounds = _sounds([*commands, *faults_in(listing.found)], checked, corpus, Path(scratch, "sounds"))
    if others := len(listing.found) - len(commands):
        print(f"{counted(others, 'recording')} of other speech will not be learned from")

    takes, features, front_end, head = [], [], FrontEnd(model.features), HeadSettings()
    for utterance, samples in sounds:
        for copy in copies_of(utterance.id, samples, rate, [], head.copies_for(2 * len(sounds)), seed=0):
            if (frames := front_end.of_sounds([copy.samples])[0]) is not None:
                takes.append(Take(utterance.word, copy.start, copy.end, len(copy.samples) / rate))
                features.append(frames)
    adapted = replace(model, hmm=adapt_head(cast(Hmm[Head], model.hmm), takes, features, head))

    is_fused = len(manifest.streams) > 1
    rejector = Rejector.load(model_dir / "models" / stream.model if is_fused else model_dir / "rejection")
    changes = {"window_seconds": max(manifest.window_seconds, window_seconds([len(s) / rate for _, s in sounds]))}
    alone = {"system": stream.model, "streams": (stream,), "threshold": rejector.threshold} if is_fused else {}
    adapted.export(out / "models" / stream.model, model.features.encoder)
    rejector.save(out / "rejection")
    if (model_dir / GRAMMAR).is_file():
        print("The new export listens for all its words. To keep to the grammar, give: --grammar")
    manifest.model_copy(update=changes | alone).save(out)  # last, since it is what makes the folder an export
    _tell(Counter(u.word for u in commands), model.hmm.words, manifest.system if is_fused else None, out)


def _head_of(model_dir: Path, manifest: Manifest) -> tuple[Stream, Model]:
    for stream in manifest.streams:
        if isinstance((model := Model.load(model_dir / "models" / stream.model)).hmm.emissions, Head):
            return stream, model
    raise InputError(
        f"{model_dir} is an export of {manifest.system}, which cannot learn more without its first corpus. "
        "Only one of isolated words can, made with: run.sh --systems pretrained"
    )


def _sounds(found: Found, settings: CorpusSettings, corpus: Path, scratch: Path) -> list[tuple[Utterance, Array]]:
    """Of every live microphone, checked and trimmed by stage 1's code."""
    sounds = []

    def keep(utterance: Utterance, samples: Array, rate: int, folder: Path) -> Utterance:
        if not is_silent(samples):
            sounds.append((utterance, samples))
        return utterance

    scratch.mkdir()
    heard = [item if isinstance(item, Fault) else replace(item, video=None) for item in found]
    if faults := [f"{fault.id}  {fault.cause}" for fault in take_in(heard, settings, scratch, keep).faults]:
        raise fault_list(f"{corpus} has recordings that cannot be used", faults, "Repair them, or take them out.")
    if not sounds:
        raise InputError(f"{corpus} has no recordings of words. Put each word's takes in a folder with its name.")
    return sounds


def _tell(counts: Counter[str], known: Sequence[str], fusion: str | None, out: Path) -> None:
    new = [word for word in counts if word not in known]
    print(f"{out} has learned from {counted(counts.total(), 'recording')}. New words: {some(new, 20) or 'none'}")
    if few := [word for word in new if counts[word] < FEW_TAKES]:
        print(f"Record {FEW_TAKES} takes or more of: {some(few, 20)}")
    if fusion:
        print(f"It has only the pretrained stream of {fusion}, since the others cannot learn without the first corpus")
    print("Measure it on other recordings with: wordfuse evaluate")
