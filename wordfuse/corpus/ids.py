"""Ids that follow from their recordings, and that Kaldi can sort."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace

from wordfuse.corpus.utterance import Fault, Utterance
from wordfuse.digests import digest
from wordfuse.textfiles import token

MARK_LENGTH = 8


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


def in_kaldi_order(found: Sequence[Utterance | Fault]) -> list[Utterance | Fault]:
    """With ids that sort as their speakers do. Those that have to change are kept as `former_id`."""
    pairs = sorted((item.id, item.speaker) for item in found if isinstance(item, Utterance))
    if (speakers := [speaker for _, speaker in pairs]) == sorted(speakers):
        return list(found)
    by_speaker = defaultdict(list)
    for id_, speaker in pairs:
        by_speaker[speaker].append(id_)
    renamed: dict[tuple[str, str], str] = {}
    bound = None
    for speaker, ids in sorted(by_speaker.items(), reverse=True):
        new_ids = _ids_before(bound, speaker, ids)
        renamed |= {(speaker, old): new for old, new in zip(ids, new_ids, strict=True) if old != new}
        bound = min(new_ids)
    return [
        replace(item, id=renamed[item.speaker, item.id], former_id=item.id)
        if isinstance(item, Utterance) and (item.speaker, item.id) in renamed
        else item
        for item in found
    ]


def _ids_before(bound: str | None, speaker: str, ids: Sequence[str]) -> list[str]:
    """Ids that begin with the speaker and sort before `bound`, the first id of the next speaker."""

    def fits(id_: str) -> bool:
        # Nothing printable sorts before "!", so an id that ended in it could leave the speaker before no room.
        return id_.startswith(speaker) and not id_.endswith("!") and (bound is None or id_ < bound)

    prefixes = [
        speaker + joint for joint in ("-", "+", *("!" * count + "-" for count in range(1, len(bound or "") + 2)))
    ]
    prefix = next((p for p in prefixes if bound is None or (p < bound and not bound.startswith(p))), prefixes[0])
    if all(map(fits, ids)):
        return list(ids)
    named = f"{speaker}-".casefold()
    rests = [id_[len(named) :] if id_.casefold().startswith(named) else id_ for id_ in ids]
    new_ids = [
        id_ if fits(id_) and prefix == prefixes[0] else prefix + rest for id_, rest in zip(ids, rests, strict=True)
    ]
    if _distinct(new_ids) < _distinct(ids) or not all(map(fits, new_ids)):
        return [f"{prefix}{id_}-" if id_.endswith("!") else prefix + id_ for id_ in ids]
    return new_ids


def _distinct(ids: Iterable[str]) -> int:
    return len({id_.casefold() for id_ in ids})
