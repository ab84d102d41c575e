import shutil

import numpy as np
import pytest
import soundfile
from helpers import tone
from made_up import ANSWERS, experiment

from wordfuse.errors import InputError
from wordfuse.scoring.compare import compare
from wordfuse.textfiles import read_keyed, write_keyed


@pytest.fixture(scope="module")
def both(tmp_path_factory):
    return experiment(tmp_path_factory.mktemp("unbalanced") / "both", ANSWERS)


@pytest.fixture
def copy(both, tmp_path):
    return shutil.copytree(both, tmp_path / "copy")


def test_compare_ranks_by_the_mean_over_words(both):
    header, lazy, _ = compare([both]).rows
    assert [lazy[header.index(name)] for name in ("all", "errors", "verdict")] == ["33.3", "24", "worse"]


def test_compare_leaves_out_other_recordings_under_the_same_ids(both, copy):
    assert compare([both, copy]).warnings == []
    digests = read_keyed(copy / "data/clean/utt2hash")
    soundfile.write(copy / "data/clean/all.wav", tone(hertz=500), 16000)
    write_keyed(copy / "data/clean/utt2hash", digests | {"s0-05": "other -", "s0-06": "s0-06 filmed"})
    comparison = compare([both, copy])
    assert "on 119 utterances" in comparison.caption
    assert "different recordings under 1 shared id, such as s0-05" in comparison.warnings[0]
    write_keyed(copy / "data/clean/utt2hash", dict.fromkeys(digests, "other -"))
    with pytest.raises(InputError, match=r"different recordings under 120 shared ids.* cannot be paired"):
        compare([both, copy])


def test_compare_knows_a_recording_at_another_rate(both, copy):
    soundfile.write(copy / "data/clean/all.wav", tone(rate=8000), 8000)
    write_keyed(copy / "data/clean/utt2hash", dict.fromkeys(read_keyed(copy / "data/clean/utt2hash"), "other -"))
    comparison = compare([both, copy])
    assert "on 120 utterances" in comparison.caption
    assert comparison.warnings[0].endswith(", in clean")


def test_compare_says_when_a_conditions_audio_differs_or_is_gone(both, copy):
    soundfile.write(copy / "data/fan_0dB/all.wav", np.full(99, 0.1), 16000)
    comparison = compare([both, copy])
    assert "the test audio differs between" in comparison.warnings[0]
    assert comparison.warnings[0] in comparison.caption
    shutil.rmtree(copy / "data/fan_0dB")
    assert "fan_0dB may differ" in compare([both, copy]).warnings[0]


def test_compare_notices_another_excerpt_of_the_noise_for_one_utterance(both, copy, tmp_path):
    other = shutil.copytree(both, tmp_path / "other")
    for work, offset in (copy, 1.5), (other, 2.5):
        (work / "data/fan_0dB/mixing.tsv").write_text(f"utt\tnoise\toffset\ns3-07\tfan\t{offset}\n")
    assert compare([copy, other]).warnings == ["the test audio differs between copy and other, in fan_0dB"]
