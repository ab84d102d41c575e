"""Stage 3: a data dir with MFCCs."""

from dataclasses import replace
from pathlib import Path

from wordfuse.corpus.archive import ArchiveWriter
from wordfuse.corpus.audio import read_speech
from wordfuse.corpus.datadir import read_data_dir, write_data_dir
from wordfuse.errors import InputError, describe, fault_list, some
from wordfuse.experiment.output import Output
from wordfuse.features.description import Description
from wordfuse.features.mfcc import Mfcc
from wordfuse.features.settings import MfccSettings


def run(out: Output, data: Path, settings: MfccSettings, rate: int) -> None:
    mfcc, done, faults = Mfcc(settings, rate), [], []
    utterances = read_data_dir(data)
    with ArchiveWriter(out.folder / "feats.ark") as archive:
        for utterance in utterances:
            if not utterance.audio:
                raise InputError(f"{data} has no wav.scp to make MFCCs from.")
            try:
                frames = mfcc(read_speech(utterance.audio, rate))
            except InputError as error:
                faults.append(f"{utterance.id}  {describe(error)}")
                continue
            location = archive.write(utterance.id, frames) if len(frames) else None
            done.append(replace(utterance, video=None, features=location))
    if faults:
        headline = f"{len(faults):,} of {len(utterances):,} recordings in {data} cannot be used"
        raise fault_list(headline, faults, "Repair them, or take them out of the data dir.")
    if brief := [utterance.id for utterance in done if not utterance.features]:
        out.note(f"shorter than one frame, so without features and counted as errors: {some(brief)}")
    write_data_dir(out.folder, done, out.published)
    Description(kind="mfcc", rate=rate, mfcc=settings).save(out.folder)
