"""Results from made-up score tables, in which one word has most of the recordings."""

import shutil

import numpy as np
import pytest
import soundfile
from helpers import tone
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import permutation_test
from sklearn.metrics import balanced_accuracy_score

from wordfuse.corpus.datadir import write_data_dir
from wordfuse.corpus.utterance import Clip, Utterance
from wordfuse.decisions.scores import ScoreTable
from wordfuse.decisions.settings import RejectionSettings
from wordfuse.errors import InputError
from wordfuse.evaluation.balance import word_weights
from wordfuse.evaluation.compare import compare
from wordfuse.evaluation.report import write_results
from wordfuse.evaluation.reported import Condition, Reported, System
from wordfuse.evaluation.results import Results
from wordfuse.evaluation.statistics import Sample
from wordfuse.textfiles import read_keyed, read_tsv, write_keyed

WORDS = "no", "stop", "yes"
SAID = ["no", "stop", *["yes"] * 18]
# `lazy` makes the fewest errors, by never saying anything but the commonest word.
ANSWERS = {"lazy": ["yes"] * 20, "fair": ["no", "stop", *["no"] * 3, *["yes"] * 15]}


def experiment(work, answers):
    """Six speakers each say SAID, and get the same answers."""
    utterances = [
        Utterance(f"s{speaker}-{take:02}", f"s{speaker}", word, Clip("data/clean/all.wav"), fold=1 + speaker // 3)
        for speaker in range(6)
        for take, word in enumerate(SAID)
    ]
    ids = tuple(utterance.id for utterance in utterances)
    write_data_dir(work / "data/clean", utterances)
    write_keyed(work / "data/clean/utt2hash", {id_: f"{id_} -" for id_ in ids})
    soundfile.write(work / "data/clean/all.wav", tone(), 16000)
    noisy = work / "data/fan_0dB"
    write_keyed(noisy / "wav.scp", dict.fromkeys(ids, "data/fan_0dB/all.wav"))
    soundfile.write(noisy / "all.wav", np.zeros(99), 16000)
    (work / "workdir.json").write_text("{}")
    systems = {}
    for name, words in answers.items():
        ScoreTable(ids, WORDS, 1.0 * np.equal.outer(words * 6, WORDS), {}).save(work / name)
        systems[name] = System({"clean": [work / name], "fan_0dB": [work / name]}, {}, [], [], False, False)
    conditions = [Condition("clean", "", 0), Condition("fan_0dB", "fan", 0)]
    settings = {"noise.speech_power": "active"}
    nothing = {"room": None, "audio": {}, "mouths": None, "discrete_model": None, "lip_model": None}
    what = "made up", work / "data/clean", ["fold1", "fold2"], conditions, systems, "", settings, RejectionSettings()
    write_results(work / "results", Results(Reported(*what, **nothing, lip_pictures=None)), [])
    return work


@pytest.fixture(scope="module")
def both(tmp_path_factory):
    return experiment(tmp_path_factory.mktemp("unbalanced") / "both", ANSWERS)


@pytest.fixture
def copy(both, tmp_path):
    return shutil.copytree(both, tmp_path / "copy")


def test_the_mean_over_words_chooses_the_system_and_accuracy_keeps_its_meaning(both):
    mean = 100 * balanced_accuracy_score(SAID, ANSWERS["fair"])
    page = (both / "results/RESULTS.md").read_text()
    assert f"**Use `fair`.** In the mean over words, it gets {mean:.1f}%" in page
    assert "Its mean is the highest, and significantly so" in page
    header, rows = read_tsv(both / "results/accuracy.tsv")
    assert header[5:] == ["words", "errors", "accuracy", "mean_over_words"]
    assert rows[0][5:] == ["120", "12", "90.00", "33.33"]


def test_the_words_that_fail_are_named_first(both, tmp_path):
    lazy = experiment(tmp_path / "lazy", {"lazy": ANSWERS["lazy"]})
    summary = (lazy / "results/summary.txt").read_text()
    assert "33.3" in summary
    assert "90.0" not in summary
    first_section = (lazy / "results/RESULTS.md").read_text().split("## ")[1]
    for text in summary, first_section, compare([both, lazy]).caption:
        assert "lazy fails most on no (0% right), stop (0% right)" in text


def test_compare_ranks_by_the_mean_over_words(both):
    header, lazy, _ = compare([both]).rows
    assert [lazy[header.index(name)] for name in ("all", "errors", "verdict")] == ["33.3", "24", "worse"]


@given(st.integers(0, 2**16))
def test_the_weighted_test_is_scipys_permutation_test(seed):
    rng = np.random.default_rng(seed)
    words = rng.choice(WORDS, 700, p=[0.05, 0.15, 0.8])
    wrong, other = rng.random((2, 2, 700)) < [[[0.2]], [[0.3]]]
    weights = word_weights(words)
    totals = [(errors * weights).reshape(2, 7, 100).sum(axis=(0, 2)) for errors in (wrong, other)]
    expected = permutation_test(totals, lambda a, b: (a - b).sum(), permutation_type="samples").pvalue
    # Rounding may move one pair of the 128 sign patterns across the observed sum.
    assert Sample.of(np.arange(700) // 100, weights).p_value(wrong, other) == pytest.approx(expected, abs=2.1 / 128)


def test_a_few_missing_recordings_are_no_imbalance():
    assert word_weights(["no"] * 9 + ["yes"] * 10) is None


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
