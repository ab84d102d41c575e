"""From a user's folders to an exported recogniser, on a small synthetic corpus."""

import json
import shutil
import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
import soundfile
from helpers import ENVIRONMENT, Recipe, command, script

import wordfuse
from wordfuse.decisions.scores import ScoreTable
from wordfuse.media.audio import resample
from wordfuse.simulate.synthetic import synthetic_noise

WORDFUSE = sys.executable, "-c", "from wordfuse.cli import main; main()"
QUICK = (
    "--set=speaker_pattern=/(synth\\d+)",
    "--set=noise={test: synthetic_hiss, snrs: 10, train_snrs: 10, dev_snrs: 10}",
    "--set=folds.count=2",
    "--set=systems=audio audio_robust",
    "--set=talk.url=",
    "--set=system.audio.hmm.passes=6",
    "--set=system.audio_robust.network={width: 48, layers: 2, channels: 8, least_examples: 3000}",
)


def as_word_folders(corpus, folder, suffixes):
    for path in corpus.glob("*/*"):
        word, _, take = path.stem.partition("-")
        if path.suffix in suffixes:
            (folder / word).mkdir(parents=True, exist_ok=True)
            shutil.copy(path, folder / word / f"{path.parent.name} {take}{path.suffix}")
    return folder


@pytest.fixture(scope="module")
def done(tmp_path_factory, small_corpus):
    folder = tmp_path_factory.mktemp("deploy")
    recipe = Recipe(folder / "work", as_word_folders(small_corpus, folder / "my words", [".wav"]), "template")
    recipe.printed = recipe.run("--corpus", recipe.corpus, *QUICK, "--only-folds", "1 all")
    recipe.export = shutil.copytree(recipe.work / "export", folder / "moved")
    recipe.recognizer = wordfuse.Recognizer.load(recipe.export)
    return recipe


def test_one_command_counts_measures_and_exports(done):
    assert "by speaker: synth01 8, synth02 8" in done.printed
    assert "by word: chil 8, o 8" in done.printed
    assert {row["system"] for row in done.rows("results/accuracy.tsv")} == {"audio", "audio_robust"}
    assert done.recognizer.manifest.system == "audio_robust"


def test_a_list_and_a_data_dir_give_what_the_folders_give(done, tmp_path):
    files = sorted(done.corpus.glob("*/*"), reverse=True)
    (tmp_path / "list.csv").write_text("word,path\n" + "".join(f"{path.parent.name},{path}\n" for path in files))
    for name, corpus in ("list", tmp_path / "list.csv"), ("dir", done.work / "data/clean"):
        other = Recipe(tmp_path / name, corpus, "template")
        options = *QUICK[name == "dir" :], "--systems", "audio", "--only-folds", "1", "--set=rejection.systems="
        other.run("--corpus", corpus, *options)
        assert other.contents("exp/fold1/audio/*/scores.tsv") == done.contents("exp/fold1/audio/*/scores.tsv") != {}


def test_unknown_speakers_and_several_takes_are_said_plainly(done, tmp_path):
    corpus = shutil.copytree(done.corpus, tmp_path / "corpus")
    recipe = Recipe(tmp_path / "work", corpus, "template")
    assert "not speaker-independent" in recipe.run("--corpus", corpus, "--stop-stage", "1")
    take = soundfile.read(corpus / "o/synth01 1.wav")[0]
    soundfile.write(corpus / "o/synth01 1.wav", np.tile(np.pad(take, (0, 8000)), 3), 16000)
    assert "seems to hold 3 takes: cut it with utils/split_takes.py" in recipe.run(fails=True)


def test_the_export_scores_as_the_stages_do_with_sound_and_lips(small_corpus, tmp_path):
    recipe = Recipe(tmp_path / "work", as_word_folders(small_corpus, tmp_path / "corpus", [".wav", ".mkv"]), "template")
    more = "--set=system.av.turns=1", "--set=system.lips.hmm.passes=4", "--systems", "av", "--only-folds", "1 all"
    assert "only mouths" in recipe.run("--corpus", recipe.corpus, *QUICK, *more)
    # Fold 1's parts stand in for those of `all`, which is tested on nothing.
    export, fold = recipe.work / "export", recipe.work / "exp/fold1"
    for source, target in {"audio": "models/audio", "lips": "models/lips", "av": "fusion"}.items():
        shutil.copytree(fold / source, export / target, dirs_exist_ok=True)
    shutil.copytree(fold / "av/reject_confidence", export / "rejection", dirs_exist_ok=True)
    recognizer, table = wordfuse.Recognizer.load(export), ScoreTable.load(fold / "av/decode_clean")
    for row, scores in zip(recipe.rows("results/rejection/av/confidence/clean.tsv"), table.scores, strict=True):
        _, word, name = row["utt"].split("-")
        result = recognizer.recognize(recipe.corpus / word / f"{name.replace('_', ' ')}.wav")
        np.testing.assert_allclose(list(result.scores.values()), scores, rtol=1e-4)
        assert (result.best, result.confidence) == (row["word"], pytest.approx(float(row["score"]), abs=1e-3))
    assert recognizer.recognize(recipe.corpus / "o/synth01 1.mkv", threshold=-1).word == "o", "a silent film"
    assert recognizer.recognize(*soundfile.read(recipe.corpus / "o/synth01 1.wav"), threshold=-1).word == "o"


def test_the_exported_network_scores_as_the_stages_do(done, tmp_path):
    script("steps/07_decode.py", done.work / "data/clean", done.work / "exp/all/audio_robust", tmp_path / "decode")
    table = ScoreTable.load(tmp_path / "decode")
    for id_, scores in zip(table.ids, table.scores, strict=True):
        result = done.recognizer.recognize(done.work / f"data/clean/wav/{id_}.wav")
        np.testing.assert_allclose(list(result.scores.values()), scores, atol=1e-3)


def test_files_and_arrays_in_any_form_give_the_same_word(done, tmp_path):
    path = done.corpus / "sam/synth02 1.wav"
    samples, expected = soundfile.read(path, dtype="float32")[0], done.recognizer.recognize(path)
    assert expected.best == "sam"
    stereo = np.column_stack([np.zeros_like(samples), samples])
    soundfile.write(tmp_path / "a.flac", 0.001 * resample(samples, 16000, 44100) + 0.1, 44100, "PCM_24")
    for source, rate in [
        (soundfile.read(path, dtype="int16")[0], 16000),
        (stereo, 16000),
        (stereo.T, 16000),
        (np.pad(samples, 50000), 16000),
        (tmp_path / "a.flac", None),
    ]:
        result = done.recognizer.recognize(source, rate)
        assert (result.best, result.confidence) == ("sam", pytest.approx(expected.confidence, abs=0.05))
    with pytest.raises(wordfuse.InputError, match="rate"):
        done.recognizer.recognize(samples)
    assert done.recognizer.recognize(np.zeros(8000), 16000).word == "<unk>"


def test_recognize_reports_a_bad_file_and_goes_on_without_the_heavy_libraries(done, tmp_path):
    (tmp_path / "bad.wav").write_text("no sound")
    good = done.corpus / "o/synth01 1.wav"
    absent = ["torch", "pomegranate", "cv2", "kaldiio", "av", "matplotlib", "sklearn", "pyroomacoustics", "onnx"]
    small = sys.executable, "-c", f"import sys; sys.modules.update(dict.fromkeys({absent})); {WORDFUSE[2]}"
    printed = command(*small, "recognize", done.export, tmp_path / "bad.wav", good, "--no-reject", fails=True)
    assert "bad.wav cannot be read as audio" in printed
    assert f"{good}\to\t" in printed
    assert f"{good}\t<unk>\t" in command(*WORDFUSE, "recognize", "--threshold", "1", done.export, good)


def test_an_export_from_a_later_version_is_refused(done, tmp_path):
    path = shutil.copytree(done.export, tmp_path / "export") / "recognizer.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"version": 2}))
    with pytest.raises(wordfuse.InputError, match="format version 2"):
        wordfuse.Recognizer.load(path.parent)


def long_recording(corpus):
    """Four words with pauses, in faint noise; and where each clip ends."""
    words = "o", "sam", "chil", "yuk"
    clips = [np.pad(soundfile.read(corpus / word / "synth02 2.wav")[0], (12000, 0)) for word in words]
    samples = np.pad(np.concatenate(clips), (0, 16000))
    samples += 0.03 * synthetic_noise("synthetic_hiss", 16000)[: len(samples)]
    return samples.astype(np.float32), list(words), np.cumsum(list(map(len, clips))) / 16000


def test_words_are_found_in_time_whatever_the_blocks(done):
    (samples, words, ends), arrived = long_recording(done.corpus), []

    def blocks(size):
        for first in range(0, len(samples), size):
            arrived.append((first + size) / 16000)
            yield samples[first : first + size, None]

    found = [(word, arrived[-1]) for word in wordfuse.spot(done.recognizer, blocks(160), 16000, threshold=0.3)]
    assert [word.word for word, _ in found] == words
    for (word, printed), end in zip(found, ends, strict=True):
        assert end - 0.35 < word.end < printed < word.end + 0.5
    assert list(wordfuse.spot(done.recognizer, blocks(50001), 16000, threshold=0.3)) == [word for word, _ in found]


def test_a_stream_takes_constant_memory_and_any_kind_of_block(done):
    samples, words, _ = long_recording(done.corpus)
    peaks = []
    for count, block in (
        (1, np.column_stack([samples, -samples])),
        (2, samples.astype(float)),
        (8, samples.astype(float)),
    ):
        tracemalloc.start()
        assert [found.word for found in wordfuse.spot(done.recognizer, [block] * count, 16000, 0.3)] == words * count
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 1.2 * peaks[1]


def test_ctm_prints_words_from_a_pipe_that_is_still_open(done, tmp_path):
    samples, words, _ = long_recording(done.corpus)
    options = "recognize", done.export, "--ctm", "--threshold", "0.3"
    soundfile.write(tmp_path / "a b.wav", samples, 16000)
    lines = [line.split() for line in command(*WORDFUSE, *options, "--", "a b.wav", cwd=tmp_path).splitlines()]
    assert [(line[0], line[1], line[4]) for line in lines] == [("a_b.wav", "1", word) for word in words]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "env": ENVIRONMENT}
    with subprocess.Popen([*WORDFUSE, *options, "--rate", "48000", "-"], **pipes) as process:
        process.stdin.write((resample(samples, 16000, 48000) * 32767).astype("<i2").tobytes())
        process.stdin.flush()
        assert process.stdout.readline().split()[4].decode() == words[0]
        process.stdin.close()
        assert len(process.stdout.readlines()) == 3


def test_a_sites_background_raises_the_threshold(done, tmp_path):
    soundfile.write(tmp_path / "site.wav", long_recording(done.corpus)[0], 16000)  # where people say the commands
    copy = Recipe(shutil.copytree(done.work, tmp_path / "work"), done.corpus, "template")
    # Stage 9's threshold lies among these words' confidences, above or below all of them as the processor rounds.
    # So it is lowered, in as many characters, since a file of another size would be made again.
    fitted = copy.work / "exp/all/audio_robust/reject_confidence/rejection.json"
    threshold = repr(done.recognizer.manifest.threshold)
    fitted.write_text(fitted.read_text().replace(threshold, "0.3".ljust(len(threshold))))
    printed = copy.run("--stage", "11", "--only-folds", "all", "--set", f"export.background={tmp_path / 'site.wav'}")
    assert "gives 4 false words at the threshold 0.300, and 0 at" in printed
    assert "right answers it rejects" in printed
    assert wordfuse.Recognizer.load(copy.work / "export").manifest.threshold > 0.3
    assert command(*WORDFUSE, "recognize", "--ctm", copy.work / "export", tmp_path / "site.wav") == ""
