"""Stage 4: the normalised mouth images of some of the utterances."""

from collections.abc import Sequence
from pathlib import Path

from wordfuse.corpus.archive import ArchiveWriter
from wordfuse.corpus.datadir import read_data_dir
from wordfuse.corpus.video import read_video
from wordfuse.errors import InputError
from wordfuse.experiment.output import Output
from wordfuse.features.description import Description
from wordfuse.textfiles import write_keyed


def run(out: Output, data: Path, description: Description, ids: Sequence[str] | None = None) -> None:
    """A clip that shows no mouth gets no images; `missing` says why."""
    extract, chosen, missing = description.extractor(), set(ids or ()), {}
    with ArchiveWriter(out.folder / "feats.ark") as archive:
        for utterance in read_data_dir(data):
            if utterance.video and (ids is None or utterance.id in chosen):
                try:
                    images = extract(read_video(utterance.video))
                except InputError as error:
                    missing[utterance.id] = error
                else:
                    archive.write(utterance.id, images.reshape(len(images), -1))
    write_keyed(out.folder / "feats.scp", {id_: out.published(place) for id_, place in archive.locations.items()})
    write_keyed(out.folder / "missing", missing)
