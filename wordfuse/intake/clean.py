"""The tables of `data/clean`, with those of its microphones and shards."""

from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path

from wordfuse.corpus.datadir import as_people, write_data_dir
from wordfuse.corpus.rates import write_rates
from wordfuse.corpus.shards import shards
from wordfuse.corpus.utterance import Utterance
from wordfuse.intake.copies import Copies
from wordfuse.intake.take_in import Intake
from wordfuse.textfiles import write_keyed, write_text, write_tsv


def write_clean(
    folder: Path,
    published: Callable[[str], str],
    utterances: Sequence[Utterance],
    intake: Intake,
    copies: Copies,
    shard_size: int,
) -> None:
    def write(place: Path, listed: Sequence[Utterance]) -> None:
        write_data_dir(place, listed, published)
        write_rates(place, {u.id: intake.rates[u.audio] for u in listed if u.audio}, intake.rate)

    parts = shards(utterances, shard_size)
    for name, part in {".": utterances, **(parts if len(parts) > 1 else {})}.items():
        write(folder / name, part)
        for number, heard in enumerate(zip(*(intake.heard.get(u.id, ()) for u in part), strict=True), 1):
            write(folder / name / f"mic{number}", heard)
    write_text(folder / "rate", f"{intake.rate}\n")
    write_keyed(folder / "utt2hash", intake.digests)
    counts = sorted(Counter((u.speaker, w) for u in as_people(utterances, copies.people) for w in u.words).items())
    write_tsv(folder / "counts.tsv", ["speaker", "word", "recordings"], [(*key, count) for key, count in counts])
    if intake.heard:
        flags = {id_: [str(int(k not in absent)) for k in intake.microphones] for id_, absent in intake.absent.items()}
        write_keyed(folder / "utt2mics", {id_: " ".join(present) for id_, present in flags.items()})
    if copies.originals:
        write_tsv(folder / "copies.tsv", ["left_out", "copy_of"], sorted(copies.originals.items()))
    if copies.people:
        write_keyed(folder / "spk2person", {u.speaker: copies.people.get(u.speaker, u.speaker) for u in utterances})
