import re
import shutil

import numpy as np
import pytest
from helpers import command, script
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest, bootstrap, permutation_test

from wordfuse.evaluation.statistics import Sample, by_condition, holm, mcnemar
from wordfuse.evaluation.tables import write_timing
from wordfuse.evaluation.wer import edits, wer_lines

sentences = st.lists(st.sampled_from("abc"), max_size=5)


def distance(a, b):
    if not a or not b:
        return len(a) + len(b)
    return min(distance(a[1:], b) + 1, distance(a, b[1:]) + 1, distance(a[1:], b[1:]) + (a[0] != b[0]))


@given(sentences, sentences)
def test_edits_add_up_to_the_edit_distance(reference, hypothesis):
    inserted, deleted, substituted = edits(reference, hypothesis)
    assert inserted + deleted + substituted == distance(reference, hypothesis)
    assert inserted - deleted == len(hypothesis) - len(reference)


def test_the_scoring_line_is_kaldis(tmp_path):
    (tmp_path / "text").write_text("a yes\nb no\nc 007\nd up\ne up\n")
    (tmp_path / "hyp").write_bytes("\ufeffa yes\r\nb go\r\n\r\nc\r\nd\tup up\r\n".encode())
    assert script("utils/score.py", tmp_path / "text", tmp_path / "hyp").splitlines() == [
        "%WER 80.00 [ 4 / 5, 1 ins, 2 del, 1 sub ]",
        "%SER 80.00 [ 4 / 5 ]",
        "Scored 5 sentences, 1 not present in hyp.",
    ]
    assert "%WER 75.00 [ 3 / 4," in script("utils/score.py", "--present", tmp_path / "text", tmp_path / "hyp")
    assert "the reference has no e" in script("utils/score.py", tmp_path / "hyp", tmp_path / "text", fails=True)


def test_the_counts_are_sclites(tmp_path):
    """One word is said, and none to three are recognised."""
    sclite = ["sclite"] if shutil.which("sclite") else ["sctk", "sclite"]
    if not shutil.which(sclite[0]):
        pytest.skip("needs sclite, which is in Debian's sctk")
    rng = np.random.default_rng(0)
    text, guesses = (
        {f"s-{n}": " ".join(rng.choice(["up", "go", "no"], rng.choice(sizes))) for n in range(300)}
        for sizes in ([1], [0, 1, 1, 2, 3])
    )
    for name, table in ("ref", text), ("hyp", guesses):
        (tmp_path / name).write_text("".join(f"{words} ({id_})\n" for id_, words in table.items()))
    printed = command(
        *sclite, "-r", tmp_path / "ref", "trn", "-h", tmp_path / "hyp", "trn", "-i", "rm", "-o", "rsum", "stdout"
    )
    _, words, _, sub, deleted, inserted, errors, wrong = re.findall(r"\d+", re.search(r"\| Sum .*", printed)[0])
    assert f"[ {errors} / {words}, {inserted} ins, {deleted} del, {sub} sub ]" in wer_lines(text, guesses)
    assert f"[ {wrong} / 300 ]" in wer_lines(text, guesses)


@given(st.integers(2, 9), st.integers(0, 2**16))
def test_the_paired_test_is_scipys_permutation_test_over_speakers(speakers, seed):
    wrong, other = np.random.default_rng(seed).random((2, 3, 5 * speakers)) < [[[0.2]], [[0.4]]]
    totals = [own.reshape(3, speakers, 5).sum(axis=(0, 2)) for own in (wrong, other)]
    expected = permutation_test(totals, lambda a, b: (a - b).sum(), permutation_type="samples").pvalue
    assert Sample.of(np.repeat(np.arange(speakers), 5)).p_value(wrong, other) == pytest.approx(expected, abs=1e-9)


def test_intervals_resample_speakers_or_one_speakers_recordings():
    rng = np.random.default_rng(0)
    wrong = rng.random((1, 1000)) < np.repeat(rng.uniform(0, 0.6, 20), 50)
    for speakers, units in (np.repeat(np.arange(20), 50), 20), (np.zeros(1000), 1000):
        accuracies = 100 - 100 * wrong.reshape(1, units, -1).mean(axis=(0, 2))
        expected = bootstrap([accuracies], np.mean, method="percentile", rng=0).confidence_interval
        assert Sample.of(speakers).interval(wrong) == pytest.approx(tuple(expected), rel=0.008)
    wilson = binomtest(1000, 1000).proportion_ci(method="wilson")
    assert Sample.of(np.arange(1000) // 50).interval(np.zeros((24, 1000))) == pytest.approx((100 * wilson.low, 100))


def test_five_speakers_are_too_few_to_tell():
    for count, said in (5, "too few speakers to tell"), (6, "better"):
        assert (
            Sample.of(np.repeat(np.arange(count), 99)).verdict(*np.tile([[[False]], [[True]]], 99 * count))[1] == said
        )


@given(st.integers(0, 30), st.integers(0, 30))
def test_mcnemar_is_the_exact_binomial_test(only, other_only):
    wrong, other = np.repeat([[True, False, True], [False, True, True]], [only, other_only, 7], axis=1)
    expected = binomtest(only, only + other_only).pvalue if only + other_only else 1
    assert mcnemar(wrong, other) == pytest.approx(expected)


def test_holm_on_a_worked_example():
    np.testing.assert_allclose(holm(np.array([0.01, 0.04, 0.03, 0.005])), [0.03, 0.06, 0.06, 0.02])


def test_fewer_errors_pooled_is_not_enough_for_never_worse():
    def wrong(count):
        return np.arange(100) < count

    assert by_condition({"a": wrong(2), "b": wrong(0)}, {"a": wrong(0), "b": wrong(50)}).never_worse
    assert by_condition({"a": wrong(9), "b": wrong(0)}, {"a": wrong(0), "b": wrong(50)}).worse_in == ["a"]
    assert not by_condition({"a": wrong(1)}, {"a": wrong(0)}).never_worse


def test_a_stages_time_counts_overlaps_once_and_pauses_not_at_all(tmp_path):
    write_timing(tmp_path, [(5, 0, 4, 4), (5, 1, 3, 2), (5, 100, 101, 1), (10, 7, 9, 1.5)])
    assert (tmp_path / "timing.tsv").read_text() == "stage\tseconds\tcpu_seconds\n5\t5.0\t7.0\n10\t2.0\t1.5\n"
