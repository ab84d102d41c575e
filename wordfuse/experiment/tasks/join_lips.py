"""Stage 4: one data dir for all the mouth images."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from wordfuse.corpus.datadir import read_data_dir, read_scp, write_data_dir
from wordfuse.errors import InputError, some
from wordfuse.experiment.output import Output
from wordfuse.features.description import Description
from wordfuse.textfiles import read_keyed, write_keyed


def run(out: Output, data: Path, description: Description, parts: Sequence[Path]) -> None:
    utterances = read_data_dir(data)
    locations = {id_: place for part in parts for id_, place in read_scp(part / "feats.scp").items()}
    causes = {id_: cause for part in parts for id_, cause in read_keyed(part / "missing").items()}
    missing = {u.id: causes.get(u.id, "it has no video") for u in utterances if u.id not in locations}
    if len(causes) > len(locations) or not locations:
        cause = Counter((causes or missing).values()).most_common(1)[0][0]
        in_faces = description.lips is not None and description.lips.framing == "face"
        hint = " If the videos show only the mouth, rerun with: --set lips.framing=mouth"
        raise InputError(
            f"{len(missing):,} of {len(utterances):,} utterances give no lip images, mostly because {cause}: "
            f"{some(list(missing))}.{hint * in_faces}"
        )
    if missing:
        listed = some([f"{id_} ({cause})" for id_, cause in missing.items()], 3)
        out.note(
            f"{len(missing):,} of {len(utterances):,} utterances have no lip images: {listed}. They are errors for the "
            f"lips, and fusion uses their audio alone. {out.final}/missing lists them."
        )
    joined = (
        replace(u, audio=None, video=None, duration=None, fold=0, features=locations.get(u.id)) for u in utterances
    )
    write_data_dir(out.folder, joined, out.published)
    write_keyed(out.folder / "missing", missing)
    description.save(out.folder)
