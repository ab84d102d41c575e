"""A recipe's own copy of a step, its commands between stages, and a new kind of feature."""

import re
import shutil

import pytest
from helpers import ENVIRONMENT, REPO, command

from wordfuse.corpus.archive import Features
from wordfuse.corpus.datadir import read_scp
from wordfuse.errors import InputError
from wordfuse.jobs.sources import _imported_files
from wordfuse.recipe.layout import Steps, shared_steps
from wordfuse.recipe.scaffold import init

AUDIO = "--systems=audio", "--only-folds=1", "--nj=1"


@pytest.fixture
def mine(small_run, tmp_path):
    """A recipe from `wordfuse init`, with the finished experiment as its work directory."""
    init(tmp_path / "demo", "demo")
    shutil.copytree(small_run.work, tmp_path / "demo/work")
    return tmp_path / "demo"


def replace(path, old, new):
    text = path.read_text()
    assert old in text
    path.write_text(text.replace(old, new))


def pending(mine, *options, **keywords):
    return set(re.findall(r"^  (\S+) \(", command(mine / "run.sh", "--dry-run", *options, **keywords), re.MULTILINE))


def width(work, kind="mfcc"):
    return next(iter(Features(read_scp(work / f"feats/{kind}/clean/feats.scp")).values())).shape[1]


def test_the_driver_and_a_new_recipe_list_the_files_of_the_stages(mine):
    for listing in REPO / "steps/run_stages.sh", mine / "run.sh":
        assert re.findall(r"^  (\S+\.py)", listing.read_text(), re.MULTILINE) == shared_steps()


def test_a_copy_of_a_step_does_the_work_and_an_edit_redoes_what_it_made(mine):
    copy = shutil.copy(mine / "steps/03_audio_features.py", mine / "local")
    assert pending(mine, *AUDIO) == {"results"}
    (mine / "local/kept.py").write_text("CEPSTRA = 5\n")
    replace(mine / copy, "archive.write(id_, frames)", "archive.write(id_, frames[:, : kept.CEPSTRA])")
    replace(mine / copy, "\nBATCH =", "\nimport kept\nBATCH =")
    assert {name.partition("/")[0] for name in pending(mine, *AUDIO)} == {"feats", "exp", "results"}
    command(mine / "run.sh", *AUDIO, "--stop-stage=3")
    assert width(mine / "work") == 5
    assert copy in (mine / "work/log/feats/mfcc/clean.log").read_text().splitlines()[0]
    assert pending(mine, *AUDIO, "--stop-stage=3") == set()
    (mine / "local/kept.py").write_text("CEPSTRA = 6\n")
    assert "feats/mfcc/clean" in pending(mine, *AUDIO)
    replace(mine / copy, "sound.data, description,", "sound.dtaa, description,")
    assert re.search(r"03_audio_features.py:\d+ failed: AttributeError", command(mine / "run.sh", fails=True))


def test_an_edit_of_the_first_step_redoes_what_rests_on_its_audio(mine):
    copy = shutil.copy(mine / "steps/01_prepare_data.py", mine / "local")
    replace(mine / copy, "        write_label(", "        print('as if it cleaned the audio')\n        write_label(")
    command(mine / "run.sh", *AUDIO, "--stop-stage=1")
    assert {"feats/mfcc/clean", "exp/fold1/audio"} <= pending(mine, *AUDIO)


def test_a_task_is_stamped_with_what_the_classes_that_it_uses_import(tmp_path):
    (step := tmp_path / "step.py").write_text(
        "class Base:\n    def run(self):\n\n        from first import (\n            a,\n        )\n"
        "class Mine(Base):\n    import os, second as other\nclass Unused:\n    import third\n"
    )
    for name in "first", "second", "third":
        (tmp_path / f"{name}.py").touch()
    assert {path.stem for path in _imported_files(step, "Mine")} == {"first", "second"}


def test_a_command_may_write_a_table_again_as_it_was(mine):
    replace(mine / "run.sh", "  02_add", "  'utils/fix_data_dir.py \"$workdir/data/clean\"'\n  02_add")
    assert "stage 2, add noise and rooms: up to date" in command(mine / "run.sh", *AUDIO, "--stop-stage=2")


def test_a_command_runs_after_its_stage_and_its_faults_stop_the_run(mine):
    (mine / "local/copy.sh").write_text('cp "$1/feats/mfcc/clean/feats.scp" "$1/mine.scp"\necho copied >> "$1/runs"\n')
    replace(mine / "run.sh", "  04_lip", "  'bash local/copy.sh \"$workdir\"'\n  04_lip")
    assert "after stage 3: would run bash local/copy.sh" in command(mine / "run.sh", "--dry-run")
    printed = command(mine / "run.sh", *AUDIO, "--stop-stage=4")
    assert printed.index("stage 3,") < printed.index("after stage 3:") < printed.index("stage 4,")
    command(mine / "run.sh", *AUDIO, "--stage=4", "--stop-stage=4")
    assert (mine / "work/runs").read_text() == "copied\n"

    (mine / "local/copy.sh").write_text("exit 3\n")
    printed = command(mine / "run.sh", fails=True)
    assert "exit code 3" in printed
    assert "stage 4," not in printed
    (mine / "local/copy.sh").write_text('sed -i.old s/synth01/synth09/ "$1/feats/mfcc/clean/utt2spk"\n')
    assert "changed feats/mfcc/clean/utt2spk" in command(mine / "run.sh", fails=True)
    assert "feats/mfcc/clean" in pending(mine)


@pytest.mark.parametrize(
    ("entries", "message"),
    [
        (shared_steps()[:-1], "have all 11"),
        (["ls", *shared_steps()], "must begin with stage 1"),
        (shared_steps()[::-1], "where stage 1 belongs"),
        (["01_mine.py"], "neither in"),
    ],
)
def test_a_faulty_list_of_stages_is_named(tmp_path, entries, message):
    with pytest.raises(InputError, match=message):
        Steps.listed(tmp_path, entries)


def test_a_new_kind_of_feature_is_one_file_and_one_line(mine, tmp_path):
    for folder in "wordfuse", "local", "steps":
        shutil.copytree(REPO / folder, tmp_path / "fork" / folder)
    (tmp_path / "fork/wordfuse/features/low_bands.py").write_text(
        "from wordfuse.features import fbank\n"
        "def extractor(description):\n"
        "    return lambda sounds: [frames[:, :20] for frames in fbank.extractor(description)(sounds)]\n"
    )
    replace(tmp_path / "fork/wordfuse/features/settings.py", "KINDS = {", 'KINDS = {"low_bands": "fbank",')
    env = ENVIRONMENT | {"PYTHONPATH": str(tmp_path / "fork")}
    assert "| audio" in command(mine / "run.sh", *AUDIO, "--set=system.audio.features=low_bands", env=env)
    assert width(mine / "work", "low_bands") == 20
