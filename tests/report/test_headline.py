from made_up import ANSWERS, experiment

from wordfuse.scoring.acceptance import shortfalls
from wordfuse.textfiles import read_tsv

FAIR = {"fair": ANSWERS["fair"]}  # takes 2, 3 and 4 of 20 are wrong


def verdicts(rejected):
    takes = list(enumerate(ANSWERS["fair"]))
    return [(f"s{s}-{take:02}", word, 0.5, int(take not in rejected)) for s in range(6) for take, word in takes]


def test_the_export_comes_first_with_the_talk_that_it_lets_in(tmp_path):
    talk = [(f"talk-{number}", "no", 0.5, int(number < 2)) for number in range(40)]
    silence = [("silence-1", "no", 0.5, 1)]
    judged = {"clean": verdicts({0, 2}), "fan_0dB": verdicts(range(10)), "silence": silence, "talk": talk}
    results = experiment(tmp_path, FAIR, judged) / "results"
    assert read_tsv(results / "export.tsv")[1] == [
        ["fair", "clean", "120", "80.00", "10.00", "10.00", "85.00", "0", ""],
        ["fair", "0 dB", "120", "50.00", "50.00", "0.00", "85.00", "0", ""],
        ["fair", "talk", "0", "", "", "", "", "40", "5.00"],
    ]
    summary, page = ((results / name).read_text() for name in ("summary.txt", "RESULTS.md"))
    for text in summary.partition("Mean accuracy")[0], page.split("## ")[1]:
        assert "120 test commands by 6 speakers whom it had not heard" in text
        assert "| in quiet | 80.0% | 10.0% | 10.0% | 85.0% |" in " ".join(text.split())
        assert "Other speech let in: 5.0% of 40 excerpts of talk." in text
    assert "| talk " in page.partition("## Rejection")[2]


def test_without_other_speech_it_says_how_to_measure_that(tmp_path):
    results = experiment(tmp_path, FAIR, {"clean": verdicts({}), "fan_0dB": verdicts({})}) / "results"
    assert "Other speech was not measured. To measure it, give `--talk-dir`" in (results / "summary.txt").read_text()


def test_too_little_data_is_named_with_what_to_record():
    few, alone = shortfalls(12, 20, {"anna"})
    assert "commands: 12 recordings. Record at least 8 more" in few
    assert "one speaker's" in alone
    assert not list(shortfalls(20, 0, {"anna", "omar"}))
