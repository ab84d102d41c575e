"""Stage 2: a data dir as one microphone hears it in a room."""

from pathlib import Path

from wordfuse.corpus.audio import read_speech, stored_as
from wordfuse.corpus.datadir import read_data_dir, write_data_dir
from wordfuse.corpus.rates import read_rates, write_rates
from wordfuse.experiment.output import Output
from wordfuse.simulate.room import Room
from wordfuse.textfiles import write_keyed


def run(out: Output, data: Path, room: Path, microphone: int) -> None:
    loaded, heard = Room.load(room), []
    for utterance in read_data_dir(data):
        assert utterance.audio
        samples = loaded.speech(utterance.id, read_speech(utterance.audio, loaded.rate), microphone - 1)
        heard.append(stored_as(utterance, samples, loaded.rate, out.folder))
    write_data_dir(out.folder, heard, out.published)
    write_rates(out.folder, read_rates(data), loaded.rate)
    write_keyed(out.folder / "utt2position", {utterance.id: loaded.position(utterance.id) for utterance in heard})
