import re
import shutil

import numpy as np
import pytest
from helpers import command, script
from hypothesis import given
from hypothesis import strategies as st

from wordfuse.scoring.wer import wer_lines

sentences = st.lists(st.sampled_from("abc"), max_size=5)


def distance(a, b):
    if not a or not b:
        return len(a) + len(b)
    return min(distance(a[1:], b) + 1, distance(a, b[1:]) + 1, distance(a[1:], b[1:]) + (a[0] != b[0]))


@given(sentences, sentences)
def test_edits_add_up_to_the_edit_distance(reference, hypothesis):
    lines = wer_lines({"u": " ".join(reference), "v": "a"}, {"u": " ".join(hypothesis), "v": "a"})
    inserted, deleted, substituted = map(int, re.search(r"(\d+) ins, (\d+) del, (\d+) sub", lines).groups())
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
