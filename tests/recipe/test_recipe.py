"""One small synthetic experiment, run once through run.sh and then examined."""

import shutil

import kaldiio
import numpy as np
import pytest
import soundfile
from helpers import ENVIRONMENT, REPO, Recipe, command, keyed, script

SYSTEMS = ["audio", "lips", "av", "av_fixed"]
CONDITIONS = ["clean", "synthetic_hiss_10dB", "synthetic_hiss_0dB"]
UTTERANCE = "synth01-sam-1"


@pytest.fixture
def done(small_run):
    return small_run


@pytest.fixture
def copy(done, tmp_path):
    """The finished experiment, moved, for tests that change it."""
    return Recipe(shutil.copytree(done.work, tmp_path / "moved"), done.corpus)


def test_the_tables_agree_with_the_hypotheses(done):
    rows, text = done.rows("results/accuracy.tsv"), keyed(done.work / "data/clean/text")
    assert list(rows[0]) == ["system", "condition", "noise", "snr", "folds", "words", "errors", "accuracy"]
    assert [(row["system"], row["condition"]) for row in rows] == [(s, c) for s in SYSTEMS for c in CONDITIONS]
    assert [(row["noise"], row["snr"], row["folds"]) for row in rows[:2]] == [
        ("", "", "1 2"),
        ("synthetic_hiss", "10", "1 2"),
    ]
    by_fold = done.rows("results/accuracy_by_fold.tsv")
    for index, row in enumerate(rows):
        hypotheses = keyed(done.work / "results/hyp" / row["system"] / f"{row['condition']}.txt")
        errors = sum(hypotheses[id_] != word for id_, word in text.items())
        assert (int(row["words"]), int(row["errors"])) == (32, errors)
        assert float(row["accuracy"]) == pytest.approx(100 - errors / 0.32, abs=0.006)
        assert sum(int(fold["errors"]) for fold in by_fold[2 * index : 2 * index + 2]) == errors
    assert min(float(row["accuracy"]) for row in rows if row["condition"] == "clean") > 80
    assert [row["stage"] for row in done.rows("results/timing.tsv")] == ["1", "2", "3", "4", "5", "7", "8", "10"]


def test_the_report_has_its_figures_and_says_that_it_is_synthetic(done):
    page = (done.work / "results/RESULTS.md").read_text(encoding="utf-8")
    for name in "figures/accuracy", "figures/gamma", "figures/gamma_interval", "media/lip_pipeline", "media/pca_modes":
        assert f"({name}.png)" in page
        assert (done.work / f"results/{name}.png").stat().st_size > 10_000
    assert "synthetic speech" in page
    assert all(part in done.printed for part in ("synthetic speech", "| av_fixed", "RESULTS.md"))


def test_the_written_audio_is_what_its_table_says(done):
    for condition, halves in ("synthetic_hiss_0dB", (10, 20)), ("dev_synthetic_hiss_0dB", (0, 10)):
        files, originals = (keyed(done.work / "data" / name / "wav.scp") for name in (condition, "clean"))
        for row in done.rows(f"data/{condition}/mixing.tsv"):
            speech = soundfile.read(done.work / originals[row["utt"]])[0]
            noise = soundfile.read(done.work / files[row["utt"]])[0] / float(row["scale"]) - speech
            frames = np.square(speech[: len(speech) // 320 * 320]).reshape(-1, 320).mean(axis=1)
            active = frames[frames > frames.max() / 1000].mean()
            assert 10 * np.log10(active / np.mean(noise**2)) == pytest.approx(0, abs=0.1)
            assert halves[0] <= float(row["offset"]) <= halves[1] - len(speech) / 16000


def test_lhotse_and_kaldiio_read_what_the_stages_left(done, monkeypatch):
    from lhotse.kaldi import load_kaldi_data_dir

    monkeypatch.chdir(done.work)
    recordings, supervisions, _ = load_kaldi_data_dir("data/synthetic_hiss_0dB", 16000)
    assert (supervisions[UTTERANCE].text, supervisions[UTTERANCE].speaker) == ("삼", "synth01")
    samples = recordings[UTTERANCE].load_audio().shape[1]
    assert kaldiio.load_scp("feats/mfcc/clean/feats.scp")[UTTERANCE].shape == (1 + (samples - 400) // 160, 13)
    assert kaldiio.load_scp("feats/lips/clean/feats.scp")[UTTERANCE].shape[1] == 44 * 50
    for system, dim in ("audio", 26), ("lips", 24):
        frames, alignment = (kaldiio.load_scp(f"exp/all/{system}/{name}.scp")[UTTERANCE] for name in ("feats", "ali"))
        assert frames.shape == (len(alignment), dim)


@pytest.mark.skipif("KALDI_BIN" not in ENVIRONMENT, reason="needs Kaldi: set KALDI_BIN to the folder of its programs")
def test_kaldi_reads_what_the_stages_left(done, tmp_path, monkeypatch):
    def kaldi(program, *arguments):
        return command(f"{ENVIRONMENT['KALDI_BIN']}/{program}", *arguments)

    monkeypatch.chdir(done.work)
    kaldi("compute-mfcc-feats", "--dither=0", "scp:data/synthetic_hiss_0dB/wav.scp", f"ark:{tmp_path}/mfcc.ark")
    kaldi("copy-feats", "scp:feats/lips/clean/feats.scp", f"ark:{tmp_path}/lips.ark")
    kaldi("copy-int-vector", "scp:exp/all/audio/ali.scp", f"ark:{tmp_path}/ali.ark")
    for name, ours in (
        ("mfcc", "feats/mfcc/synthetic_hiss_0dB/feats"),
        ("lips", "feats/lips/clean/feats"),
        ("ali", "exp/all/audio/ali"),
    ):
        theirs = dict(kaldiio.load_ark(f"{tmp_path}/{name}.ark"))
        for id_, values in kaldiio.load_scp(f"{ours}.scp").items():
            np.testing.assert_allclose(values, theirs[id_], atol=1e-3, rtol=0)
    files = "data/clean/text", "results/hyp/audio/synthetic_hiss_0dB.txt"
    assert script("utils/score.py", *files) in kaldi("compute-wer", "--text", *(f"ark:{file}" for file in files))


def test_a_rerun_redoes_nothing_even_after_a_move(copy):
    before = {path: path.stat().st_mtime_ns for path in copy.work.glob("*/**/*")}
    assert "| av_fixed" in copy.run()
    assert {path: path.stat().st_mtime_ns for path in copy.work.glob("*/**/*")} == before


def test_one_more_snr_costs_one_snr(done):
    pending = done.pending("--set", "noise.snrs=10 5 0")
    assert len(pending) == 2 + 2 * 3 + 1
    assert {name for name in pending if not name.endswith("synthetic_hiss_5dB")} == {"results"}
    assert done.pending() == set(), "a dry run remembers nothing"


def test_a_changed_setting_redoes_what_depends_on_it(done):
    pending = done.pending("--set", "system.lips.hmm.gaussians=2")
    assert {"exp/fold1/lips", "exp/fold1.dev1/lips", "exp/fold2/av", "exp/fold2/av_fixed/decode_clean"} <= pending
    assert not any("audio" in name or name.startswith(("data", "feats")) for name in pending)
    assert "noise.seed: 0 -> 1" in done.run("--dry-run", "--set", "noise.seed=1")


@pytest.mark.parametrize(
    ("source", "redone", "kept"),
    [
        ("features/face.py", "exp/fold1/lips", "audio"),
        ("../steps/04_lip_images.py", "feats/lips/clean", "audio"),
        ("simulate/settings.py", "data/synthetic_hiss_0dB", "lips"),
        ("features/mfcc.py", "exp/fold1/audio", "lips"),
        ("models/hmm/baum_welch.py", "exp/fold1/lips", "feats/"),
        ("decisions/weight_network.py", "exp/fold1/av/decode_clean", "av_fixed"),
        ("report/markdown.py", "results", "/"),
    ],
)
def test_a_changed_source_file_redoes_what_depends_on_it(done, tmp_path, source, redone, kept):
    for folder in "wordfuse", "local", "steps":
        shutil.copytree(REPO / folder, tmp_path / folder, ignore=shutil.ignore_patterns("__pycache__"))
    with (tmp_path / "wordfuse" / source).open("a") as file:
        file.write("EDITED = True\n")
    pending = done.pending(env=ENVIRONMENT | {"PYTHONPATH": str(tmp_path)})
    assert redone in pending
    assert not any(kept in name for name in pending)


def test_a_stage_with_stale_or_missing_inputs_names_the_stage_to_run(copy):
    assert "with --stage 3." in copy.run("--stage", "7", "--set", "mfcc.mel_bins=30", fails=True)
    assert "without skipping stage 5" in copy.run(
        "--skip-stages", "5", "--set", "system.audio.hmm.passes=2", fails=True
    )
    assert copy.pending() == set(), "a refused run remembers nothing"
    (copy.work / "exp/fold2/audio/model.npz").write_bytes(b"")
    assert "with --stage 5." in copy.run("--stage", "7", fails=True)
    assert "Run steps/05_train_hmms.py" in script("steps/07_decode.py", "--workdir", copy.work, fails=True)
    assert copy.pending() == {"exp/fold2/audio"}


def test_other_folds_need_no_new_noise_or_features(copy):
    copy.run("--stop-stage", "1", "--set", "folds.count=4")
    pending = copy.pending()
    assert "exp/fold1/audio" in pending
    assert not any(name.startswith(("data", "feats", "exp/all/")) for name in pending)


def test_a_log_repeats_its_job_and_users_files_survive(done, copy):
    log = (done.work / "log/exp/fold1/audio/decode_clean.log").read_text(encoding="utf-8").splitlines()
    assert log[-1] == "# exit code 0"
    folder = done.work / "exp/fold1/audio/decode_clean"
    scores = (folder / "scores.tsv").read_bytes()
    (folder / "scores.tsv").unlink()
    (folder / "mine.txt").write_text("notes")
    command("bash", "-c", log[0].removeprefix("# "))
    assert ((folder / "scores.tsv").read_bytes(), (folder / "mine.txt").read_text()) == (scores, "notes")
    (folder / "mine.txt").unlink()


def test_results_cover_what_was_asked_and_never_go_stale(copy):
    assert "only fold 2 of 2" in copy.run("--stage", "10", "--systems", "audio", "--only-folds", "2")
    assert {(row["system"], row["folds"], row["words"]) for row in copy.rows("results/accuracy.tsv")} == {
        ("audio", "2", "16")
    }
    assert not (copy.work / "results/hyp/av").exists()
    copy.run("--only-folds", "all", "--systems", "audio", "--set", "noise.seed=1")
    assert not (copy.work / "results").exists()


def test_results_are_the_same_for_any_nj_and_any_shards(done, tmp_path):
    again = Recipe(tmp_path / "work", done.corpus)
    again.start("--nj", "1", "--set=jobs.shard=10")
    assert len(list(again.work.glob("exp/fold1/audio/decode_synthetic_hiss_0dB/part*"))) > 2
    for pattern in "results/**/*", "exp/**/*", "data/*/[tsum]*":
        assert done.contents(pattern).items() <= again.contents(pattern).items()
    assert not any(name.endswith(("/audio", "/av")) for name in again.pending("--unset=jobs.shard"))
    again.run("--unset=jobs.shard", "--stop-stage=3")
    assert [*again.work.glob("data/*/part*"), *again.work.glob("feats/mfcc/*/part*")] == []


@pytest.mark.parametrize(
    ("path", "key", "printed"),
    [
        ("feats/mfcc/clean/feats.ark", UTTERANCE, f"{UTTERANCE}  [\n"),
        ("feats/lips/clean", UTTERANCE, " ]"),
        ("exp/all/audio/ali.scp", UTTERANCE, f"{UTTERANCE} 0 0 "),
        ("exp/fold1/audio", None, "transformed to 26"),
        ("exp/fold1/av", None, "rule: weight_network"),
        ("exp/fold1/av/decode_clean", UTTERANCE, f"{UTTERANCE}\t1\t삼\t"),
    ],
)
def test_anything_can_be_printed_and_plotted(done, tmp_path, path, key, printed):
    from wordfuse.report.plotting import save_figure
    from wordfuse.report.show import view_of

    view = view_of(done.work / path)
    assert printed in "\n".join(view.lines(key))
    save_figure(view.figure(key), tmp_path / "plot.png")
    assert (tmp_path / "plot.png").stat().st_size > 5000


def test_show_suggests_the_nearest_entry(done):
    assert f"Did you mean {UTTERANCE}?" in script(
        "utils/show.py", done.work / "feats/mfcc/clean", "synth01-sam_1", fails=True
    )


def test_a_busy_or_foreign_work_directory_is_refused(done, tmp_path):
    from wordfuse.jobs.ledger import Ledger

    with Ledger(done.work).locked():
        assert "another run is using" in done.run(fails=True)
    assert "belongs to the recipe" in Recipe(done.work, None, "fsdd").run("--dry-run", fails=True)
    (tmp_path / "results").mkdir()
    assert "not a wordfuse work directory" in Recipe(tmp_path, done.corpus).start(fails=True)
    assert "would write inside --corpus" in Recipe(done.corpus / "work", done.corpus).start(fails=True)
    assert not (done.corpus / "work").exists()
