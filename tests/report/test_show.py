import numpy as np

from wordfuse.decisions.scores import ScoreTable
from wordfuse.report.plotting import save_figure
from wordfuse.report.show import view_of


def test_korean_words_of_an_n_best_list_are_drawn(tmp_path, capsys):
    ScoreTable(("u",), ("삼", "칠"), np.array([[-1.0, -2.0]]), {}).save(tmp_path)
    save_figure(view_of(tmp_path).figure("u"), tmp_path / "plot.png")
    assert capsys.readouterr().err == ""
