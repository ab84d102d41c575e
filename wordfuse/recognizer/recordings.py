"""New recordings for an export: any corpus that the template recipe reads, with the export's words as a guide."""

import os
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import replace
from pathlib import Path

from pydantic import ValidationError

from wordfuse.corpus.layouts import find_utterances, is_list
from wordfuse.corpus.layouts.reading import Reading
from wordfuse.corpus.names import spellings
from wordfuse.corpus.settings import CorpusSettings
from wordfuse.corpus.utterance import Fault
from wordfuse.errors import InputError, suggestion
from wordfuse.intake.download import unpack
from wordfuse.intake.importer import Importer
from wordfuse.intake.listing import NO_SPEAKERS, Listing, list_with
from wordfuse.settings import Maybe, Pattern, Settings, Several
from wordfuse.textfiles import token

LAYOUTS = "Give a folder of recordings, a CSV or TSV list of path and word, a Kaldi data dir, or a zip or tar file."
TEMPLATE = Importer(Path("template.py"), lambda corpus, _: find_utterances(corpus), None, LAYOUTS, "")
KEYS = "speaker_pattern", "corrections", "corpus.vocabulary", "corpus.leave_out", "corpus.long_pauses"


class Options(Settings):
    speaker_pattern: Maybe[Pattern] = None
    corrections: Maybe[Path] = None
    vocabulary: Several[str] = ()
    leave_out: Several[str] = ()
    long_pauses: bool = False


def read_recordings(
    corpus: Path, known: Collection[str], scratch: Path, settings: Iterable[str] = (), sentences: bool = False
) -> Listing:
    """Each word is spelled as in `known`, or else as in the corpus. Speech that has no word is `<unk>`.

    An archive is unpacked into `scratch`. `settings` are `key=value`, for `KEYS`. No recording is checked yet.
    """
    options, corpus = read_options(settings), Path(os.path.abspath(corpus))
    if not corpus.exists():
        raise InputError(f"{corpus} does not exist. {LAYOUTS}")
    if corpus.is_file() and not is_list(corpus):
        unpack(corpus, unpacked := scratch.absolute() / corpus.name, LAYOUTS)
        corpus = unpacked
    vocabulary = frozenset(spellings(map(token, options.vocabulary), known).values())
    reading = Reading(
        options.speaker_pattern, vocabulary, folds_are_set=True, known=frozenset(known), sentences=sentences
    )
    wanted = CorpusSettings(importer="template", leave_out=options.leave_out)
    listing = list_with(TEMPLATE, reading, corpus, scratch, wanted, options.corrections)
    times = Counter(item.id for item in listing.found)
    found = [
        item
        if isinstance(item, Fault) or times[item.id] == 1
        else Fault(item.id, f"{item.clip.path if item.clip else item.features} shares its id with another recording")
        for item in listing.found
    ]
    notes = [note.replace(NO_SPEAKERS, "the speakers are not known") for note in listing.notes]
    return replace(listing, found=found, notes=notes)


def read_options(settings: Iterable[str]) -> Options:
    values = {}
    for setting in settings:
        key, equals, value = setting.partition("=")
        if (key := key.strip().replace("-", "_")) not in KEYS or not equals:
            raise InputError(f"--set {setting}: give key=value, for a setting of the corpus. {suggestion(key, KEYS)}")
        values[key.removeprefix("corpus.")] = value.strip("[]") if key.startswith("corpus.") else value
    try:
        return Options.model_validate(values)
    except ValidationError as error:
        fault = error.errors()[0]
        raise InputError(f"--set {fault['loc'][0]}: {fault['msg'].removeprefix('Value error, ')}") from error
