"""Ids that follow from their recordings, and that Kaldi can sort."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from wordfuse.corpus.utterance import Fault, Utterance
from wordfuse.digests import digest
from wordfuse.errors import InputError
from wordfuse.textfiles import token

MARK_LENGTH = 8
JOINTS = "-", "+", "!-"  # between a speaker and the rest of an id; each sorts before the last


def with_distinct_ids(found: Sequence[tuple[Utterance | Fault, str]]) -> list[Utterance | Fault]:
    """Each comes with its place in the corpus. All that would share an id get a hash of that place after it.

    None keeps the bare id, so a correction that names it cannot reach the wrong one. One recording that is listed
    twice still has one id, which is a fault.
    """
    places = defaultdict(set)
    for item, place in found:
        places[token(item.id).casefold()].add(place)
    return [
        replace(item, id=f"{item.id}-{digest(token(place))[:MARK_LENGTH]}")
        if len(places[token(item.id).casefold()]) > 1
        else item
        for item, place in found
    ]


def in_kaldi_order(utterances: Sequence[Utterance]) -> list[Utterance]:
    """With ids that sort as their speakers do. Those that have to change are kept as `former_id`."""
    pairs = sorted((utterance.id, utterance.speaker) for utterance in utterances)
    if (speakers := [speaker for _, speaker in pairs]) == sorted(speakers):
        return list(utterances)
    by_speaker = defaultdict(list)
    for id_, speaker in pairs:
        by_speaker[speaker].append(id_)
    renamed: dict[tuple[str, str], str] = {}
    bound = None
    for speaker, ids in sorted(by_speaker.items(), reverse=True):
        new_ids = _ids_before(bound, speaker, ids)
        renamed |= {(speaker, old): new for old, new in zip(ids, new_ids, strict=True) if old != new}
        bound = min(new_ids)
    return [replace(u, id=new, former_id=u.id) if (new := renamed.get((u.speaker, u.id))) else u for u in utterances]


def _ids_before(bound: str | None, speaker: str, ids: Sequence[str]) -> list[str]:
    """Ids that begin with the speaker and sort before `bound`, the first id of the next speaker."""
    fitting = {id_ for id_ in ids if id_.startswith(speaker) and (bound is None or id_ < bound)}
    if fitting == set(ids):
        return list(ids)
    usual, *_ = prefixes = [speaker + joint for joint in JOINTS]
    if not (prefix := next((p for p in prefixes if bound is None or (p < bound and not bound.startswith(p))), None)):
        raise InputError(f"no id of the speaker {speaker} sorts before {bound}, as Kaldi requires. Rename one of them.")
    rests = {id_: id_[len(usual) :] if id_.casefold().startswith(usual.casefold()) else id_ for id_ in ids}
    new_ids = [id_ if id_ in fitting and prefix == usual else prefix + rests[id_] for id_ in ids]
    would_clash = len(set(map(str.casefold, new_ids))) < len(set(map(str.casefold, ids)))
    return [prefix + id_ for id_ in ids] if would_clash else new_ids
