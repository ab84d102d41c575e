"""A user's exclusions and relabellings, kept outside the corpus: `ID exclude` or `ID relabel WORD` on each line."""

import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from itertools import takewhile
from pathlib import Path

from wordfuse.corpus.layouts.ids import MARK_LENGTH
from wordfuse.corpus.utterance import Fault, Found, Utterance, has_sentences, utterances_in
from wordfuse.errors import fault_list, some
from wordfuse.textfiles import composed, keyed_lines

REMEDY = (
    "Each line is `ID exclude` or `ID relabel WORD`. Mend these, or put `# ` before any whose recording is gone. "
    "The ids are in data/clean/text after a run with: --stop-stage 1 --set corrections="
)


def as_written(text: str) -> str:
    """A file's name may not be UTF-8, and a corrections file is."""
    return text.encode(errors="replace").decode()


def corrected(found: Found, path: Path) -> list[Utterance | Fault]:
    """A line that names no recording is an error, since the one that it was meant for may be there by another id."""
    named = defaultdict(set)
    for item in found:
        for name in filter(None, [item.id, item.former_id if isinstance(item, Utterance) else None]):
            named[as_written(name).casefold()].add(item.id)
    excluded, words = _read(path, named, has_sentences(utterances_in(found)))
    return [
        replace(item, word=words.get(item.id, item.word)) if isinstance(item, Utterance) else item
        for item in found
        if item.id not in excluded
    ]


def _read(path: Path, named: Mapping[str, set[str]], sentences: bool) -> tuple[set[str], dict[str, str]]:
    """The ids to exclude, and the new words. `named` has the ids that each name could mean."""
    excluded, words, faults = set[str](), dict[str, str](), []
    has_hashes = any(name.startswith("#") for name in named)
    twins = defaultdict[str, list[str]](list)
    for name in named:
        twins[re.sub(f"-[0-9a-f]{{{MARK_LENGTH}}}$", "", name)] += named[name]
    for number, written, rest in keyed_lines(path):
        name, place = written.casefold(), f"{path.name}:{number}  {written}"
        verb, *fields = rest.split() or [""]
        verb = verb.casefold()
        may_be_a_lost_id = has_hashes and verb in ("exclude", "relabel") and name != "#" and name[1:] not in named
        if name.startswith("#") and name not in named and not may_be_a_lost_id:
            continue
        said = composed(" ".join([*fields[:1], *takewhile(lambda field: not field.startswith("#"), fields[1:])]))
        relabels = verb == "relabel" and said and (sentences or " " not in said)
        ids = named.get(name, set())
        if verb != "exclude" and not relabels:
            faults.append(f"{place} {rest}")
        elif not ids:
            near = twins.get(name) or twins.get(re.sub(rf"-(\d+|[0-9a-f]{{{MARK_LENGTH}}})$", "", name))
            faults.append(f"{place} is no recording's id" + (f". It may be {some(sorted(near))}" if near else ""))
        elif len(ids) > 1 and written not in ids and "?" not in written:
            faults.append(f"{place} could be any of {some(sorted(ids))}")
        else:
            for id_ in ids & {written} or ids:
                if not relabels:
                    excluded.add(id_)
                elif words.setdefault(id_, said) != said:
                    faults.append(f"{place} is relabelled {words[id_]} on an earlier line")
    if faults:
        raise fault_list(f"{path} cannot be used", faults, REMEDY)
    return excluded, words
