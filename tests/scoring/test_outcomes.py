import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from wordfuse.corpus.utterance import Utterance
from wordfuse.scoring.outcomes import Outcomes
from wordfuse.scoring.wer import wer_lines


def outcomes(references, answers):
    """`answers` has the hypotheses of each system, in each condition."""
    utterances = [Utterance(f"u{n}", f"s{n % 2}", text, fold=1) for n, text in enumerate(references)]

    def decide(system, condition):
        return pd.DataFrame({"hypothesis": pd.Categorical(answers[system][condition])})

    return Outcomes(utterances, [*answers], [*next(iter(answers.values()))], decide)


def sentences(shortest):
    return st.lists(st.sampled_from("abc"), min_size=shortest, max_size=4).map(" ".join)


def test_each_row_is_under_its_system_and_condition():
    answers = {"z": {"clean": ["a", "b"], "babble": ["b", ""]}, "y": {"clean": ["a", "a"], "babble": ["a", "b"]}}
    made = outcomes(["a", "b"], answers)
    assert made.tally("condition").to_numpy().tolist() == [
        ["z", "clean", 2, 0, 100],
        ["z", "babble", 2, 2, 0],
        ["y", "clean", 2, 1, 50],
        ["y", "babble", 2, 0, 100],
    ]
    assert made.errors("y", ["babble", "clean"]).tolist() == [[0, 0], [0, 1]]


@given(st.lists(st.tuples(sentences(1), sentences(0)), min_size=1, max_size=6))
def test_sentences_are_counted_as_in_kaldis_line(pairs):
    references, hypotheses = zip(*pairs, strict=True)
    made = outcomes(references, {"a": {"clean": hypotheses}})
    ((_, words, errors, accuracy),) = made.tally().to_numpy()
    line = wer_lines(dict(enumerate(references)), dict(enumerate(hypotheses)))
    assert f"[ {errors} / {words}," in line
    assert made.unbalanced or made.accuracy("a") == pytest.approx(accuracy)


def test_counts_outgrow_the_type_of_a_row():
    said = ["a"] * 20_000
    made = outcomes(said, {"a": {"clean": ["b"] * 20_000, "fan": ["b"] * 20_000}})
    assert made.tally().to_numpy().tolist() == [["a", 40_000, 40_000, 0]]


@pytest.mark.parametrize(("rarer", "unbalanced"), [(9, False), (6, True)])
def test_a_few_missing_recordings_are_no_imbalance(rarer, unbalanced):
    said = ["no"] * rarer + ["yes"] * 10
    assert outcomes(said, {"a": {"clean": said}}).unbalanced == unbalanced
