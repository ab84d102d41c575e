"""Folds, and the named splits into training and test utterances that follow from them."""

import re
import zlib
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from wordfuse.corpus.datadir import as_people
from wordfuse.corpus.names import name_key
from wordfuse.corpus.settings import FoldSettings
from wordfuse.corpus.utterance import UNKNOWN, Utterance, has_sentences
from wordfuse.digests import digest
from wordfuse.errors import InputError, fault_list, some
from wordfuse.textfiles import read_keyed

DEV_SHARES = 4
MADE_UP_EVERY = 4  # test utterances
TALK_SUFFIX = "~talk"  # of the ids of other speech
WITHOUT_SUFFIX = "~without"  # ... and of a sentence that is searched for without one of its words


@dataclass(frozen=True)
class Split:
    """Its name tells it from the others of a corpus."""

    fold: int | None  # None for `all`
    train: tuple[Utterance, ...] = field(compare=False)
    test: tuple[Utterance, ...] = field(compare=False)
    held_out: Literal["dev", "oov"] | None = None  # if it divides that fold's training side
    turn: int = 0
    left_out: tuple[str, ...] = ()  # words that are tested, and that its models must not know

    @property
    def name(self) -> str:
        main = "all" if self.fold is None else f"fold{self.fold}"
        return f"{main}.{self.held_out}{self.turn}" if self.held_out else main

    @property
    def shares_speakers(self) -> bool:
        return not {u.speaker for u in self.train}.isdisjoint(u.speaker for u in self.test)


def deal(utterances: Sequence[Utterance], shares: int) -> dict[str, int]:
    """Each utterance's share, from 1: the sorted speakers are dealt in turn.

    One speaker's recordings are dealt word by word instead, so that every share gets every word. Sentences are
    shuffled, since prompts often follow a pattern.
    """
    speakers = sorted({utterance.speaker for utterance in utterances})
    if len(speakers) > 1:
        share = {speaker: 1 + turn % shares for turn, speaker in enumerate(speakers)}
        return {utterance.id: share[utterance.speaker] for utterance in utterances}
    ordered = sorted(utterances, key=lambda utterance: (utterance.word, utterance.id))
    if has_sentences(ordered):
        ordered.sort(key=lambda utterance: digest(utterance.id))
    return {utterance.id: 1 + turn % shares for turn, utterance in enumerate(ordered)}


def assign_folds(
    utterances: Sequence[Utterance],
    settings: FoldSettings,
    copies: Collection[str] = (),
    people: Mapping[str, str] | None = None,
) -> list[Utterance]:
    """Folds from `settings.file`, else from `settings.test`, else as the importer gave them, else dealt.

    The `copies` are left out, and speakers whom `people` gives one name stay together.
    """
    kept, people = [utterance for utterance in utterances if utterance.id not in copies], people or {}
    folds = {utterance.id: utterance.fold for utterance in utterances}
    if settings.file:
        folds = _read_folds(settings.file, utterances)
    elif test := settings.test:
        folds = {u.id: int(any(re.search(test, id_) for id_ in (u.id, u.former_id or u.id))) for u in utterances}
    if settings.file or settings.test or any(folds.values()):
        folds |= _reunited(utterances, folds, people)
    else:
        folds = deal(as_people(kept, people), settings.count)
    folds = {utterance.id: folds[utterance.id] for utterance in kept}
    if len(set(folds.values())) < 2:
        since = f", since {some(sorted(copies), 3)} are copies of other recordings" if copies else ""
        raise InputError(
            f"the folds leave nothing to {'train on' if any(folds.values()) else 'test'}: {some(list(folds), 3)} "
            f"all fall on one side{since}. Add recordings, or change folds.test or folds.file."
        )
    commands = [folds[utterance.id] for utterance in kept if utterance.word != UNKNOWN]
    if len(set(commands)) < 2:
        raise InputError("every command falls in one fold, and the others hold only intruders. Change the folds.")
    return [replace(utterance, fold=folds[utterance.id]) for utterance in kept]


def _reunited(utterances: Sequence[Utterance], folds: Mapping[str, int], people: Mapping[str, str]) -> dict[str, int]:
    """New folds for a person whose names lie in several: the tested one that has most of their recordings.

    Folds that divide each name's recordings are speaker-dependent by design, and stay.
    """
    by_person = defaultdict(list)
    for utterance in utterances:
        if utterance.speaker in people:
            by_person[people[utterance.speaker]].append(utterance)
    moved: dict[str, int] = {}
    for said in by_person.values():
        folds_of_name = Counter(speaker for speaker, _ in {(u.speaker, folds[u.id]) for u in said})
        if 1 in folds_of_name.values() and (tested := Counter(sorted(folds[u.id] for u in said if folds[u.id]))):
            moved |= dict.fromkeys((u.id for u in said), tested.most_common(1)[0][0])
    return moved


def main_splits(utterances: Sequence[Utterance]) -> list[Split]:
    """`fold<k>` for every fold, and then `all`, which tests nothing."""
    commands = tuple(utterance for utterance in utterances if utterance.word != UNKNOWN)
    splits = [
        Split(k, tuple(u for u in commands if u.fold != k), tuple(u for u in utterances if u.fold == k))
        for k in sorted({utterance.fold for utterance in utterances} - {0})
    ]
    return [*splits, Split(None, commands, ())]


def dev_splits(split: Split, turns: int) -> list[Split]:
    """Splits of the training side alone, each holding out another quarter of its speakers."""
    share = deal(split.train, DEV_SHARES)
    splits = []
    for turn in sorted(set(share.values()))[:turns]:
        train = tuple(u for u in split.train if share[u.id] != turn)
        splits.append(Split(split.fold, train, tuple(u for u in split.train if share[u.id] == turn), "dev", turn))
    return splits


def oov_splits(split: Split, turns: int, first: int = 0) -> list[Split]:
    """Like the dev splits, but each also leaves another quarter of the words out of training, from the `first` on.

    Those stand in for the intruders of which users have no recordings. A vocabulary of two has none to spare.
    Sentences keep their words, which `withheld_words` takes out of the search instead.
    """
    words, splits = sorted({utterance.word for utterance in split.train}), []
    shares = min(DEV_SHARES, len(words))
    for turn, dev in enumerate(dev_splits(split, turns)):
        left_out = (
            tuple(words[(first + turn) % shares :: shares]) if len(words) > 2 and not has_sentences(split.train) else ()
        )
        train = tuple(utterance for utterance in dev.train if utterance.word not in left_out)
        splits.append(replace(dev, train=train, held_out="oov", left_out=left_out))
    return splits


def made_up_words(split: Split) -> dict[str, tuple[str, ...]]:
    """Ids for words that do not exist, with the test utterances behind each: one to reverse, or two to splice."""
    known = [utterance for utterance in split.test if utterance.word not in split.left_out]
    made: dict[str, tuple[str, ...]] = {}
    for index in range(0, len(known), MADE_UP_EVERY):
        first, second = known[index], known[(index + max(len(known) // 11, MADE_UP_EVERY + 1)) % len(known)]
        made[f"{first.id}~reversed"] = (first.id,)
        if first.word != second.word:
            made[f"{first.id}~spliced"] = first.id, second.id
    return made


def withheld_words(split: Split) -> dict[str, str]:
    """A word of every other test sentence. Searched for without that word, it is a sentence outside the grammar."""
    return {u.id: u.words[zlib.crc32(u.id.encode()) % len(u.words)] for u in split.test[::2]}


def is_made_up(id_: str) -> bool:
    return id_.endswith(("~reversed", "~spliced"))


def _read_folds(path: Path, utterances: Sequence[Utterance]) -> dict[str, int]:
    table = read_keyed(path)
    by_key = {name_key(key): fold for key, fold in table.items()}  # `Theo` finds the speaker who became `theo`

    def fold_of(utterance: Utterance) -> str | None:
        exact = (table.get(key) for key in (utterance.id, utterance.former_id, utterance.speaker) if key)
        return next(filter(None, exact), by_key.get(name_key(utterance.speaker)))

    folds = {utterance.id: fold_of(utterance) for utterance in utterances}
    faults = [f"{key}: {fold} is not a fold's number" for key, fold in table.items() if not fold.isdecimal()]
    faults += [f"{id_} has no fold, nor has its speaker" for id_, fold in folds.items() if not fold]
    if faults:
        remedy = "Each line is a speaker or an utterance, and the fold that tests it (0: never tested)."
        raise fault_list(f"{path} cannot be used", faults, remedy)
    return {id_: int(fold) for id_, fold in folds.items() if fold}
