"""Stage 3: a data dir with features that the user made."""

from pathlib import Path

from wordfuse.corpus.archive import ArchiveWriter, Features
from wordfuse.corpus.datadir import read_data_dir, write_data_dir
from wordfuse.corpus.layouts import located_features
from wordfuse.corpus.utterance import Utterance
from wordfuse.errors import InputError, some
from wordfuse.experiment.output import Output


def run(out: Output, data: Path, scp: Path, condition: str) -> None:
    """They are copied, so that later stages do not depend on the user's archives."""
    if not scp.is_file():
        raise InputError(
            f"{scp} does not exist. Make it from the audio of {Path('data', condition).absolute()}; "
            "--stop-stage 2 makes every condition's."
        )
    utterances, theirs = read_data_dir(data), Features(located_features(scp))
    lacking = [utterance.id for utterance in utterances if utterance.id not in theirs]
    if 2 * len(lacking) > len(utterances):
        raise InputError(f"{scp} lacks {some(lacking, 3)}. It needs the ids of {data.absolute() / 'text'}.")
    if lacking:
        out.note(f"{scp.name} lacks {some(lacking)}, which count as errors")
    with ArchiveWriter(out.folder / "feats.ark") as archive:
        places = {u.id: archive.write(u.id, theirs[u.id]) for u in utterances if u.id in theirs}
    copied = (Utterance(u.id, u.speaker, u.word, features=places.get(u.id)) for u in utterances)
    write_data_dir(out.folder, copied, out.published)
