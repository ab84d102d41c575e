"""Cutting recordings that hold several takes of a word into one utterance each."""

import shutil
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

from wordfuse.corpus.audio import wav_path, write_wav
from wordfuse.corpus.datadir import write_data_dir, write_label
from wordfuse.corpus.layouts import find_utterances
from wordfuse.corpus.layouts.ids import in_kaldi_order
from wordfuse.corpus.layouts.reading import Reading
from wordfuse.corpus.layouts.speakers import name_speakers
from wordfuse.corpus.utterance import Clip, Utterance, faults_in, utterances_in
from wordfuse.errors import InputError, describe, fault_list
from wordfuse.intake.importer import tokenised
from wordfuse.intake.tools import LONGEST_SECONDS, check_new
from wordfuse.media.audio import read_audio
from wordfuse.media.pauses import KEPT_SILENCE, count_takes, sounds
from wordfuse.textfiles import token


def split_takes(corpus: Path, out: Path, speaker_pattern: str | None, vocabulary: Sequence[str] = ()) -> dict[str, int]:
    """Writes a data dir whose `segments` point into the corpus, and each cut take to `out`/wav to listen to.

    Returns the number of takes in each recording that was cut.
    """
    if out.resolve().is_relative_to(corpus.resolve()):
        raise InputError(f"{out} is inside the corpus. Name a folder elsewhere.")
    check_new(out)
    reading = Reading(speaker_pattern, frozenset(map(token, vocabulary)))
    found = name_speakers(list(map(tokenised, find_utterances(corpus.absolute(), reading))), reading, corpus.absolute())
    for note in reading.notes:
        print(f"note: {note}")
    utterances, counts, faults = list[Utterance](), {}, [f"{fault.id}  {fault.cause}" for fault in faults_in(found)]
    for item in utterances_in(found):
        try:
            takes = list(_takes(item, out))
        except InputError as error:
            faults.append(f"{item.id}  {describe(error)}")
            continue
        utterances += takes
        if item.audio and len(takes) > 1:
            counts[item.audio.path] = len(takes)
    if faults:
        shutil.rmtree(out / "wav", ignore_errors=True)
        raise fault_list(f"{len(faults):,} recordings cannot be used", faults, "Repair them, or take them out.")
    write_data_dir(out, in_kaldi_order(utterances))
    write_label(out, "; ".join(reading.labels))
    return counts


def _takes(utterance: Utterance, out: Path) -> Iterator[Utterance]:
    recorded = utterance.audio and not utterance.words[1:] and read_audio(utterance.audio, LONGEST_SECONDS)
    if not (utterance.audio and recorded) or count_takes(*recorded) == 1:
        yield utterance
        return
    samples, rate = recorded
    found = sounds(samples, rate)
    spans = [sound for sound in found if sound.is_take]
    for start, end, _ in sorted(set(found) - set(spans)):
        print(f"left out as too faint or short: {utterance.audio.path} from {start:.2f} to {end:.2f} s")
    # Each keeps some silence, up to halfway to its neighbours.
    limits = [0, *((before[1] + after[0]) / 2 for before, after in pairwise(spans)), len(samples) / rate]
    for number, (span, (earliest, latest)) in enumerate(zip(spans, pairwise(limits), strict=True), 1):
        start, end = round(max(span[0] - KEPT_SILENCE, earliest), 3), round(min(span[1] + KEPT_SILENCE, latest), 3)
        id_ = f"{utterance.id}-take{number:03}"
        write_wav(wav_path(out, id_), samples[round(start * rate) : round(end * rate)], rate)
        audio, video = (_cut(clip, start, end) for clip in (utterance.audio, utterance.video))
        yield replace(utterance, id=id_, audio=audio, video=video, features=None, duration=end - start)


def _cut(clip: Clip | None, start: float, end: float) -> Clip | None:
    return clip and replace(clip, start=clip.start + start, end=clip.start + end)
