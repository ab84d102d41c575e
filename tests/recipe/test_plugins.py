"""Features and fusion rules in users' own files, beginning with the manual's examples."""

import json
import shutil

import kaldiio
import numpy as np
import pytest
from helpers import REPO, Recipe, keyed, script
from scipy.special import softmax

from wordfuse.corpus.archive import read_features
from wordfuse.corpus.datadir import read_scp
from wordfuse.decisions.fusion import Fusion
from wordfuse.decisions.scores import ScoreTable
from wordfuse.decisions.streams import Streams
from wordfuse.errors import InputError
from wordfuse.jobs.sources import source_files
from wordfuse.models.model import Model

FROM_SCP = "  mine:\n    like: audio\n    features: mine/{condition}.scp\n"


@pytest.fixture(scope="module")
def done(small_run, tmp_path_factory):
    """The examples, and a system whose features are copies of the MFCCs, made by kaldiio."""
    folder = tmp_path_factory.mktemp("ideas")
    recipe = Recipe(shutil.copytree(small_run.work, folder / "work"), small_run.corpus)
    recipe.own = shutil.copytree(REPO / "docs/examples", folder / "own")
    with (recipe.own / "own_ideas.yaml").open("a") as file:
        file.write(FROM_SCP)
    (recipe.own / "mine").mkdir()
    for scp in recipe.work.glob("feats/mfcc/*/feats.scp"):
        stem, matrices = recipe.own / "mine" / scp.parent.name, {k: read_features(v) for k, v in read_scp(scp).items()}
        kaldiio.save_ark(f"{stem}.ark", matrices, scp=f"{stem}.scp")
    recipe.run("--config", recipe.own / "own_ideas.yaml", "--set=systems=av_product mine")
    return recipe


def test_they_are_run_fused_and_reported_like_ours(done):
    accuracy = {(row["system"], row["condition"]): float(row["accuracy"]) for row in done.rows("results/accuracy.tsv")}
    assert min(accuracy[name, "clean"] for name in ("lips_dct", "av_product", "mine")) > 70
    assert accuracy["mine", "synthetic_hiss_0dB"] < accuracy["mine", "clean"]
    tables = [
        ScoreTable.load(done.work / f"exp/fold1/{name}")
        for name in ("audio/decode_synthetic_hiss_0dB", "lips_dct/decode_clean")
    ]
    product = np.prod([softmax(table.scores / table.evidence["frames"][:, None], axis=1) for table in tables], axis=0)
    fused = keyed(done.work / "exp/fold1/av_product/decode_synthetic_hiss_0dB/hyp.txt")
    assert list(fused.values()) == [tables[0].words[index] for index in product.argmax(axis=1)]


def test_a_transform_is_fitted_on_each_splits_training_utterances(done):
    kept = [Model.load(done.work / f"exp/fold{k}/lips_dct").transform.user.parameters["kept"].tolist() for k in (1, 2)]
    assert len(kept[0]) == 15
    assert kept[0] != kept[1]


def test_editing_a_file_redoes_what_uses_it(done):
    for name, redone, kept in (
        ("dct_lips.py", "exp/fold1/lips_dct", "mine"),
        ("product_rule.py", "exp/all/av_product", "dct"),
    ):
        text = (done.own / name).read_text()
        (done.own / name).write_text(text + "EDITED = True\n")
        pending = done.pending()
        (done.own / name).write_text(text)
        assert redone in pending
        assert not any(kept in job for job in pending)


def test_loading_runs_no_file_that_a_model_names(done, tmp_path):
    (tmp_path / "trap.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')\ndef fuse(*_): ...\ndef apply(*_): ...\n")
    for system, name, place in ("av_product", "fusion.json", []), ("lips_dct", "model.json", ["transform"]):
        folder = shutil.copytree(done.work / "exp/fold1" / system, tmp_path / system)
        description = json.loads((folder / name).read_text())
        (description["transform"] if place else description)["file" if place else "rule"] = str(tmp_path / "trap.py")
        (folder / name).write_text(json.dumps(description))
    table = ScoreTable.load(tmp_path / "lips_dct/decode_clean")
    with pytest.raises(InputError, match="no fusion rule"):
        Fusion.load(tmp_path / "av_product")(Streams.of(table, table))
    decode = "steps/07_decode.py", done.work / "feats/lips/clean", tmp_path / "lips_dct", tmp_path / "out"
    assert "--transform" in script(*decode, fails=True)
    assert not (tmp_path / "ran").exists()
    script(*decode, "--transform", done.own / "dct_lips.py")
    assert table.hypotheses().items() < keyed(tmp_path / "out/hyp.txt").items()


def test_faults_in_such_files_are_named(done, tmp_path):
    (tmp_path / "rule.py").write_text("\nimport nothing_of_the_kind\n")
    printed = done.run("--dry-run", f"--set=system.av_product.rule={tmp_path}/rule.py", fails=True)
    assert "rule.py:2 failed: ModuleNotFoundError" in printed
    assert "does not exist" in done.run("--dry-run", "--set=system.lips_dct.transform.file=lost.py", fails=True)


def test_files_in_two_folders_keep_their_own_helpers_and_small_scores_their_order(done, tmp_path):
    table = ScoreTable.load(done.work / "exp/fold1/audio/decode_clean")
    for sign in 1, -1:
        (folder := tmp_path / str(sign) / "lib").mkdir(parents=True)
        (folder / "util.py").write_text(f"SIGN = {sign}e-9\n")
        (rule := folder.with_name("rule.py")).write_text(
            "from lib.util import SIGN\ndef fuse(p, streams, s):\n    return streams.table(SIGN * streams.scores[0])\n"
        )
        Fusion(rule, {}, None)(Streams.of(table, table)).save(folder)
        assert (ScoreTable.load(folder).hypotheses() == table.hypotheses()) == (sign == 1)
        assert folder / "util.py" in source_files(rule)
    (rule := tmp_path / "flat.py").write_text(
        "def fuse(p, streams, s):\n    return streams.table(streams.scores[0, 0])\n"
    )
    with pytest.raises(InputError, match=r"flat.py:2 failed: .* must be \(utterances, words\)"):
        Fusion(rule, {}, None)(Streams.of(table, table))


def test_features_that_noise_does_not_reach_are_never_recommended(done, tmp_path):
    copy = Recipe(shutil.copytree(done.work, tmp_path / "work"), done.corpus)
    copy.run(f"--set=system.mine.features={done.own}/mine/clean.scp", "--only-folds=1")
    page = (copy.work / "results/RESULTS.md").read_text(encoding="utf-8")
    assert "noise does not reach the features of mine" in page
    assert "Use `mine`" not in page


def test_the_manual_shows_the_examples_as_they_are():
    manual = (REPO / "docs/architecture.md").read_text(encoding="utf-8")
    assert all(path.read_text(encoding="utf-8") in manual for path in REPO.glob("docs/examples/*.*"))
