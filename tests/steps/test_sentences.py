"""Whole experiments on sentences of the demo's synthetic words, from their data dir to the export."""

import json
import shutil
import sys

import numpy as np
import pytest
import soundfile
from helpers import REPO, Recipe, command, keyed, script

import wordfuse
from wordfuse.corpus.video import write_video
from wordfuse.decisions.scores import ScoreTable
from wordfuse.simulate.talker import FPS, RATE, Talker

WORDFUSE = sys.executable, "-c", "from wordfuse.cli import main; main()"
PHONES = {"sam": "s a m", "chil": "ch i l", "yuk": "j u k", "gong": "k o ng", "pal": "p a l"}
UNRECORDED = {"sil": "s i l"}
GRAMMAR = """\
intents:
  Call:
    data:
      - sentences: ["(sam|chil) {number} [{number:more}]"]
lists:
  number:
    values: [{in: yuk, out: 6}, {in: gong, out: 0}, {in: pal, out: 8}]
"""
QUICK = (
    "--set=noise={test: synthetic_hiss, snrs: 10, train: synthetic_hiss, train_snrs: 10}",
    "--set=noise.dev=",
    "--set=talk.url=",
    "--set=folds.test=^s4",
    "--set=system.audio.hmm={passes: 6, gaussians: 1}",
)
NETWORK = "network={width: 48, layers: 2, channels: 8, epochs: 25, least_examples: 0, crop_ms: 900}"


def say(talker, sentence, rng):
    return talker.say(" ".join((PHONES | UNRECORDED)[word] for word in sentence.split()).split(), rng)


@pytest.fixture(scope="module")
def given(tmp_path_factory):
    folder, rng, tables = tmp_path_factory.mktemp("sentences"), np.random.default_rng(0), {}
    (data := folder / "data").mkdir()
    for speaker in range(5):
        talker = Talker.random(rng)
        for take in range(12):
            id_ = f"s{speaker}-{take:02}"
            said = " ".join([["sam", "chil"][take % 2], *rng.choice(["yuk", "gong", "pal"], 1 + take // 6)])
            samples, frames = say(talker, said, rng)
            soundfile.write(data / f"{id_}.wav", samples, RATE)
            write_video(data / f"{id_}.mkv", frames, FPS)
            entries = {"text": said, "utt2spk": id_[:2], "wav.scp": f"{id_}.wav", "video.scp": f"{id_}.mkv"}
            for name, entry in entries.items():
                tables[name] = tables.get(name, "") + f"{id_} {entry}\n"
    for name, text in tables.items():
        (data / name).write_text(text)
    (folder / "lexicon.txt").write_text("".join(f"{w} {phones}\n" for w, phones in (PHONES | UNRECORDED).items()))
    (folder / "grammar.yaml").write_text(GRAMMAR)
    return folder


@pytest.fixture(scope="module")
def fused(tmp_path_factory, given):
    recipe = Recipe(tmp_path_factory.mktemp("fused"), given / "data", "template")
    files = f"--set=corpus.lexicon={given}/lexicon.txt", f"--grammar={given}/grammar.yaml"
    networks = (f"--set=system.{name}_robust.{NETWORK}" for name in ("audio", "lips"))
    others = (
        "--set=lips.framing=mouth",
        "--set=systems=av av_robust",
        "--set=system.av.turns=1",
        "--set=system.lips.hmm.passes=4",
    )
    recipe.printed = recipe.run("--corpus", recipe.corpus, *QUICK, *files, *networks, *others, "--nj=2")
    return recipe


@pytest.fixture(scope="module")
def plain(tmp_path_factory, given):
    """Without a lexicon or a grammar, and in shards."""
    recipe = Recipe(tmp_path_factory.mktemp("plain"), given / "data", "template")
    recipe.run(
        "--corpus", recipe.corpus, *QUICK, "--set=lips.framing=mouth", "--set=systems=audio", "--set=jobs.shard=40"
    )
    return recipe


def test_sentences_are_recognised_and_scored_as_kaldi_scores_them(fused, plain):
    for recipe, system in (fused, "av_robust"), (fused, "av"), (fused, "audio_robust"), (plain, "audio"):
        for row in (row for row in recipe.rows("results/accuracy.tsv") if row["system"] == system):
            files = recipe.work / "data/clean/text", recipe.work / f"results/hyp/{system}/{row['condition']}.txt"
            counts = "[ {errors} / {words}, {insertions} ins, {deletions} del, {substitutions} sub ]".format(**row)
            assert counts in script("utils/score.py", "--present", *files)
            assert row["words"] == "30"
            assert row["condition"] != "clean" or float(row["accuracy"]) >= 80
    assert "sentences right" in fused.printed
    assert {row["word"] for row in fused.rows("results/accuracy_by_word.tsv")} == set(PHONES)
    assert not fused.pending()
    assert not plain.pending()


def test_each_stream_rescores_the_union_of_the_lists(fused):
    def table(name):
        return ScoreTable.load(fused.work / "exp/fold1" / name)

    lists = [table(f"{name}_robust/decode_clean") for name in ("audio", "lips")]
    rescored = table("audio_robust/rescore_av_robust_clean")
    for row in range(len(rescored.ids)):
        scores = dict(zip(rescored.sentences[row], rescored.scores[row], strict=True))
        assert {*scores, ""} == {*lists[0].sentences[row], *lists[1].sentences[row], ""}
        own = [
            (scores[text], score)
            for text, score in zip(lists[0].sentences[row], lists[0].scores[row], strict=True)
            if text
        ]
        np.testing.assert_allclose(*zip(*own, strict=True), atol=2e-3)


def test_a_test_speakers_transcripts_change_neither_graph_nor_weights(plain, given, tmp_path):
    ids = [id_ for id_ in keyed(given / "data/text") if id_.startswith("s4")]
    (tmp_path / "corrections").write_text("".join(f"{id_} relabel pal pal {id_[-2:]}x\n" for id_ in ids))
    copy = Recipe(shutil.copytree(plain.work, tmp_path / "work"), plain.corpus, "template")
    shutil.rmtree(copy.work / "exp")
    copy.run(f"--set=corrections={tmp_path}/corrections", "--only-folds=1", "--stop-stage=9")
    for pattern in (
        "exp/fold1/audio/graph/*",
        "exp/fold1/audio/decode_clean/scores.tsv",
        "exp/fold1/audio/reject_confidence/*.json",
    ):
        assert copy.contents(pattern) == plain.contents(pattern) != {}


def test_an_export_answers_as_the_stages_do(fused, tmp_path):
    export = shutil.copytree(fused.work / "export", tmp_path / "export")
    fold = fused.work / "exp/fold1"
    for source, target in (
        ("av_robust", "fusion"),
        ("av_robust/reject_confidence", "rejection"),
        *((n, f"models/{n}") for n in ("audio_robust", "lips_robust")),
    ):
        shutil.copytree(fold / source, export / target, dirs_exist_ok=True)
    recognizer = wordfuse.Recognizer.load(export)
    for row in fused.rows("exp/fold1/av_robust/reject_confidence/clean/verdicts.tsv"):
        result = recognizer.recognize(fused.corpus / f"{row['utt']}.wav")
        assert (result.best, result.confidence) == (row["word"], pytest.approx(float(row["score"]), abs=0.02))


def test_json_has_words_times_intent_and_slots(fused):
    path, said = fused.corpus / "s0-07.wav", keyed(fused.corpus / "text")["s0-07"]
    answer = json.loads(command(*WORDFUSE, "recognize", fused.work / "export", path, "--json"))
    assert [*answer] == ["file", "text", "accepted", "confidence", "start", "end", "words", "intent", "slots"]
    numbers = [{"yuk": 6, "gong": 0, "pal": 8}[word] for word in said.split()[1:]]
    assert (answer["text"], answer["intent"], answer["slots"]) == (
        said,
        "Call",
        {"number": numbers[0], "more": numbers[1]},
    )
    times = [time for word in answer["words"] for time in (word["start"], word["end"])]
    assert [0, *times, soundfile.info(path).duration] == sorted([0, *times, soundfile.info(path).duration])
    assert [word["word"] for word in answer["words"]] == said.split()
    assert all(answer["confidence"] <= word["confidence"] <= 1 for word in answer["words"])
    assert str(fused.corpus.parent).encode() not in b"".join(fused.contents("export/**/*").values())


def test_another_grammar_narrows_or_changes_what_is_heard(fused, tmp_path):
    export, rng = fused.work / "export", np.random.default_rng(1)
    (grammar := tmp_path / "other.txt").write_text("pal sil\nyuk sam\n")
    recognizer, talker = wordfuse.Recognizer.load(export, grammar), Talker.random(rng)
    inside = [recognizer.recognize(say(talker, said, rng)[0], RATE) for said in ("pal sil", "yuk sam")]
    assert [result.best for result in inside] == ["pal sil", "yuk sam"], "sil was never recorded"
    outside = recognizer.recognize(say(talker, "chil gong gong", rng)[0], RATE)
    assert outside.word == "<unk>"
    assert outside.confidence < min(result.confidence for result in inside)
    grammar.write_text("pal\npal ice\n")
    assert "other.txt:2  ice" in command(*WORDFUSE, "recognize", export, "x.wav", "--grammar", grammar, fails=True)


def test_an_export_of_isolated_words_follows_a_grammar_and_rejects_what_is_outside(tmp_path):
    export, clip = REPO / "tests/released/export", REPO / "tests/released/clip/sam-1.wav"
    (samples, rate), plain = soundfile.read(clip), wordfuse.Recognizer.load(export)
    word = plain.recognize(samples, rate).best
    other = next(known for known in plain.words if known != word)

    def heard(grammar, times):
        (tmp_path / "grammar.txt").write_text(grammar, encoding="utf-8")
        result = wordfuse.Recognizer.load(export, tmp_path / "grammar.txt").recognize(np.tile(samples, times), rate, 0)
        return result.word, result.best

    assert heard(word, 1) == (word, word)
    assert heard(other, 1) == ("<unk>", other)
    assert heard(f"{word} ({word}|{other})", 2) == (f"{word} {word}",) * 2
    assert heard(f"{word} {other}", 2) == ("<unk>", f"{word} {other}")


@pytest.mark.parametrize("damage", ["cut", "0 0.0", "1 1 sam 1e30", "1 99 sam 0", "gone"])
def test_a_damaged_graph_is_refused(plain, tmp_path, damage):
    export = shutil.copytree(plain.work / "export", tmp_path / "export")
    lines = (path := export / "models/audio/graph/G.txt").read_text().splitlines()
    path.write_text("\n".join(lines[:-1] if damage == "cut" else [*lines, damage]))
    if damage == "gone":
        shutil.rmtree(path.parent)
    with pytest.raises(wordfuse.InputError, match=r"damaged|lacks"):
        wordfuse.Recognizer.load(export)


def test_a_long_recording_gives_its_sentences_and_evaluate_their_error_rate(plain, tmp_path):
    text, pause = keyed(plain.corpus / "text"), np.random.default_rng(0).normal(0, 1e-3, 2 * RATE)
    parts = [part for id_ in ("s0-00", "s1-07") for part in (pause, soundfile.read(plain.corpus / f"{id_}.wav")[0])]
    found = list(wordfuse.spot(wordfuse.Recognizer.load(plain.work / "export"), parts, RATE, threshold=0))
    assert [result.word for result in found] == [text["s0-00"], text["s1-07"]]
    assert 2 < found[0].words[0].start < 2.5 < 4 + len(parts[1]) / RATE < found[1].words[0].start
    assert "%WER 0.00 [ 0 / 150," in command(*WORDFUSE, "evaluate", plain.work / "export", plain.corpus)


def test_a_word_without_a_pronunciation_stops_the_run_before_any_work(given, tmp_path):
    (tmp_path / "grammar.txt").write_text("sam yuk\nsam seven\n")
    recipe = Recipe(tmp_path / "work", given / "data", "template")
    files = f"--set=corpus.lexicon={given}/lexicon.txt", f"--grammar={tmp_path}/grammar.txt"
    assert "grammar.txt:2  seven\nThey have no pronunciation" in recipe.run(
        "--corpus", recipe.corpus, *files, fails=True
    )
    assert not (recipe.work / "data").exists()


def test_graphs_are_shown_and_decoded_with_by_hand(fused, plain, given, tmp_path):
    for recipe in fused, plain:
        script(
            "utils/show.py",
            recipe.work / "exp/fold1/audio/graph",
            "--plot",
            picture := tmp_path / f"{recipe.work.name}.png",
        )
        assert picture.read_bytes().startswith(b"\x89PNG")
    model, data = fused.work / "exp/fold1/audio", fused.work / "data/clean"
    script("steps/07_decode.py", data, model, tmp_path / "out", "--grammar", given / "grammar.yaml")
    assert keyed(model / "decode_clean/hyp.txt").items() <= keyed(tmp_path / "out/hyp.txt").items()
