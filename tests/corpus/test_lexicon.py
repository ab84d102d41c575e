import pytest

from wordfuse.corpus.lexicon import read_lexicon
from wordfuse.errors import InputError

RIGHT = {"one": ("W", "AH", "N"), "zero": ("Z", "IH", "R", "OW")}
FORMS = {
    "cmudict": ";;; note\nZERO(2)  Z IY R OW\nZERO  Z IH R OW\n#HASH-MARK  HH AE SH\nONE  W AH N\nONE(1)  HH W AH N\n",
    "comments": "# digits\nzero Z IH R OW # as in OW\none W AH N #N\n",
    "lexiconp": "zero 0.5 Z IY R OW\nzero 1 Z IH R OW\none 1.0 W AH N\n",
    "whole probabilities": "zero 1 Z IH R OW\none 1 W AH N\n",
    "disambiguated": "zero 1.0 Z IH R OW #1\none 1.0 W AH N #2\n<UNK> 1.0 SPN\n",
    "mfa": "zero\t1e-05\t0.1\t1\t1\tZ IY R OW\nzero\t1\t0.2\t2\t1.1\tZ IH R OW\none\tW AH N\n",
    "htk": "ZERO [the digit] 0.2 Z IY R OW\nZERO [0] 0.8 Z IH R OW\nONE [] W AH N\n",
    "some probabilities": "zero 1 Z IH R OW\nzero 0.5 Z IY R OW\none W AH N\n",
    "other comments": "zero Z IH R OW ; as in OW\none W AH N // N\n",
    "mixed": "zero Z IH R OW\nzero(2) Z IY R OW\none 0.99 0.2 1.0 1.1 W AH N\n",
}


def read(tmp_path, text, words=(), everything=True):
    (tmp_path / "lexicon.txt").write_text(text)
    return {word: ways[0] for word, ways in read_lexicon(tmp_path / "lexicon.txt", words, everything).items()}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("everything", [False, True])
def test_others_dictionaries_are_read_as_they_are_meant(tmp_path, form, everything):
    assert read(tmp_path, FORMS[form], ["zero", "one", "<unk>"], everything) == RIGHT


@pytest.mark.parametrize("probability", ["", "1 ", "0.5 "])
def test_phones_that_look_like_numbers_or_comments_survive(tmp_path, probability):
    phones = {"eux": "2", "oeuf": "9 f", "deux": "d 2", "y": "1 m", "but": "b I# t#", "deux_oeufs": "d 2 # 2"}
    lexicon = read(tmp_path, "".join(f"{word} {probability}{said}\n" for word, said in phones.items()))
    assert lexicon == {word: tuple(said.replace(" # ", " ").split()) for word, said in phones.items()}


def test_the_corpuss_own_spelling_comes_first(tmp_path):
    lexicon = read(tmp_path, "US Y UW EH S\nus AH S\n# HH AE SH\nf(1) EH F\n", ["us", "#", "f(1)"])
    assert lexicon == {"#": ("HH", "AE", "SH"), "US": ("Y", "UW", "EH", "S"), "f(1)": ("EH", "F"), "us": ("AH", "S")}


@pytest.mark.parametrize("line", ["one", "one 0.5", "one # to do"])
def test_a_word_without_phones_is_named_with_its_line(tmp_path, line):
    with pytest.raises(InputError, match=r"lexicon.txt:2: one has no phones"):
        read(tmp_path, f"two T UW\n{line}\n")
