"""Stage 3: a data dir with features of its audio."""

from dataclasses import replace
from pathlib import Path

from wordfuse.corpus.archive import ArchiveWriter
from wordfuse.corpus.audio import is_silent, read_speech
from wordfuse.corpus.datadir import read_data_dir, write_data_dir
from wordfuse.corpus.rates import read_rates, write_rates
from wordfuse.corpus.utterance import UNKNOWN
from wordfuse.errors import InputError, describe, fault_list, some
from wordfuse.experiment.output import Output
from wordfuse.features.description import Description

BATCH = 16


def run(out: Output, data: Path, description: Description) -> None:
    assert description.rate
    utterances, extract, faults = read_data_dir(data), description.extractor(), []
    if not all(utterance.audio for utterance in utterances):
        raise InputError(f"{data} has no wav.scp to make features from.")
    durations = {}
    # Whisper's states are wide, and nothing is lost by keeping 8 bits of each.
    with ArchiveWriter(out.folder / "feats.ark", compress=description.kind == "whisper") as archive:
        for first in range(0, len(utterances), BATCH):
            batch = {}
            for utterance in utterances[first : first + BATCH]:
                assert utterance.audio
                try:
                    samples = read_speech(utterance.audio, description.rate)
                except InputError as error:
                    faults.append(f"{utterance.id}  {describe(error)}")
                    continue
                durations[utterance.id] = len(samples) / description.rate
                if not is_silent(samples):
                    batch[utterance.id] = samples
            for id_, frames in zip(batch, extract(list(batch.values())), strict=True):
                if len(frames):
                    archive.write(id_, frames)
    if faults:
        headline = f"{len(faults):,} of {len(utterances):,} recordings in {data} cannot be used"
        raise fault_list(headline, faults, "Repair them, or take them out of the data dir.")
    if lacking := [u.id for u in utterances if u.id not in archive.locations and u.word != UNKNOWN]:
        out.note(f"silent or shorter than one frame, so counted as errors for the audio: {some(lacking)}")
    done = (
        replace(u, video=None, features=archive.locations.get(u.id), fold=0, duration=durations[u.id])
        for u in utterances
    )
    write_data_dir(out.folder, done, out.published)
    write_rates(out.folder, read_rates(data), description.rate)
    description.save(out.folder)
