import pytest
from made_up import ANSWERS, SAID, experiment
from sklearn.metrics import balanced_accuracy_score

from wordfuse.scoring.compare import compare
from wordfuse.textfiles import read_tsv


@pytest.fixture(scope="module")
def both(tmp_path_factory):
    return experiment(tmp_path_factory.mktemp("unbalanced") / "both", ANSWERS)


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
