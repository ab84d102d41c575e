import re

import pytest
from helpers import REPO

from wordfuse.errors import InputError
from wordfuse.recipe.config import flatten, load_experiment, parse_assignment
from wordfuse.recipe.layout import recipes
from wordfuse.recipe.noises import with_noises
from wordfuse.recipe.options import parse_run_options
from wordfuse.recipe.systems import Systems, best_of
from wordfuse.simulate.settings import NOISEX, NoiseSettings

DEMO = REPO / "egs" / "demo" / "conf" / "experiment.yaml"


def load(*assignments, files=()):
    return load_experiment([DEMO, *files], map(parse_assignment, assignments))


@pytest.mark.parametrize(
    "path", sorted(REPO.glob("egs/*/conf/[!g]*.yaml")), ids=lambda path: f"{path.parts[-3]}/{path.name}"
)
def test_every_recipes_settings_load(path):
    assert load_experiment([path.with_name("experiment.yaml"), path], []).corpus.importer in recipes()


@pytest.mark.parametrize("value", ["[15, -2.5]", "15 -2.5", "15,-2.5"])
def test_lists_are_taken_as_people_type_them(value):
    assert load(f"noise.snrs={value}").noise.snrs == (15, -2.5)


def test_a_file_is_laid_over_the_recipe_and_its_words_stay_text(tmp_path):
    (tmp_path / "words.txt").touch()
    text = "\ufeffnoise:\r\n  test: [no, 007, null]\r\ncorpus.lexicon: words.txt\r\n"
    (tmp_path / "mine.yaml").write_bytes(text.encode())
    experiment = load("noise.dev-snrs=3", files=[tmp_path / "mine.yaml"])
    assert (experiment.noise.test, experiment.noise.dev_snrs) == (("no", "007", "null"), (3,))
    assert (experiment.corpus.lexicon, experiment.lips.framing) == (tmp_path / "words.txt", "mouth")


def test_a_new_system_starts_from_the_one_it_is_like():
    systems = load("system.audio.hmm.passes=7", "system.wide.like=audio", "system.wide.transform.deltas=2").system
    assert (systems["wide"].hmm.passes, systems["wide"].transform.deltas, systems["audio"].transform.deltas) == (
        7,
        2,
        1,
    )
    assert systems["wide"].transform.normalise_energy


@pytest.mark.parametrize(
    ("assignment", "message"),
    [
        ("noise.snr=5", "Did you mean noise.snrs?"),
        ("gaussians=5", "hmm.gaussians?"),
        ("system.audio.hmm.gausians=5", "Did you mean system.audio.hmm.gaussians?"),
        ("system.audoi.hmm.passes=5", "Did you mean audio?"),
        ("system.audio.hmm.passes=0", "system.audio.hmm.passes (from --set): '0' is not possible"),
        ("noise.snrs=nan", "not possible"),
        ("noise.test=../x", "not possible"),
        ("mfcc.cepstra=30", "cepstra cannot be more than mel_bins"),
        ("system.audio.transform.pca=20", "more than mfcc has"),
        ("mfcc.mel_bins=128", "filters would be empty"),
        ("system.audio_robust.aligner=lips", "on the same stream"),
        ("system.av_robust.turns=0", "not possible"),
        ("system.li.streams=mic1", "two or more"),
        ("systems=mic1_lips", "there is no system mic1_lips"),
        ("mfcc=3", "section of settings"),
        ("systems=audio lisp", "Did you mean lips?"),
        ("system.av.streams=audio av", "av is not a system of one stream"),
        ("folds.test=(", "not a regular expression"),
        ("corrections=/no/such/file", "does not exist"),
        ("noise.snrs=[1", "not valid YAML"),
        ("noise", "needs key=value"),
    ],
)
def test_a_bad_setting_is_named(assignment, message):
    with pytest.raises(InputError, match=re.escape(message)):
        load(assignment)


@pytest.mark.parametrize(
    ("text", "message"), [("a: 1\nb: 2\na: 3\n", ":3 .* a is set twice"), ("noise:\n\tseed: 1\n", ":2 ")]
)
def test_bad_yaml_is_named_with_its_line(tmp_path, text, message):
    (tmp_path / "bad.yaml").write_text(text)
    with pytest.raises(InputError, match=message):
        load(files=[tmp_path / "bad.yaml"])


@pytest.mark.parametrize(
    "names",
    ["li ml bn mic1", "av av_fixed audio", "audio lips_robust discrete", "audio_robust av", "av_robust audio_robust"],
)
def test_the_strongest_system_is_chosen_in_any_order(names):
    systems = [Systems(load())[name] for name in names.split()]
    assert best_of(systems).name == best_of(systems[::-1]).name == names.split()[0]


def test_options_take_either_dash(tmp_path, capsys):
    options = parse_run_options(
        tmp_path, ["--stop_stage=7", "--stage", "2", "--skip_stages", "3 5", "--only_folds", "1 all"]
    )
    assert (options.stages, options.only_folds, options.workdir) == ([2, 4, 6, 7], ["1", "all"], tmp_path / "work")
    with pytest.raises(SystemExit):
        parse_run_options(tmp_path, ["--noisedir", "x"])
    assert "Did you mean --noise-dir?" in capsys.readouterr().err
    with pytest.raises(InputError, match="no stage"):
        parse_run_options(tmp_path, ["--stage", "8", "--stop-stage", "7"])


def test_the_manual_lists_every_setting():
    manual = (REPO / "docs" / "settings.md").read_text(encoding="utf-8")
    keys = {re.sub(r"^system\.\w+\.", "", key) for key in flatten(load().model_dump())}
    assert [key for key in sorted(keys) if f"`{key}`" not in manual] == []


LAUGHS = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} {{l: *a{n}, m: *a{n}, r: *a{n}}}\n" for n in range(18))
CHAIN = "a0: &a0 x\n" + "".join(f"a{n + 1}: &a{n + 1} {{b: *a{n}}}\n" for n in range(2000))


@pytest.mark.parametrize(
    "text",
    [LAUGHS, CHAIN, "a: " + "[" * 50_000, "- " * 50_000, "a." * 500 + "a: 1", "a: " + "b" * 300_000],
    ids=["aliases", "a chain of aliases", "brackets", "dashes", "dots", "length"],
)
def test_yaml_past_a_limit_is_refused(tmp_path, text):
    (tmp_path / "huge.yaml").write_text(text)
    with pytest.raises(InputError, match="which is the limit"):
        load(files=[tmp_path / "huge.yaml"])


def test_an_alias_serves_several_systems(tmp_path):
    (tmp_path / "mine.yaml").write_text("system:\n  audio: &few {hmm: {passes: 3}}\n  lips: *few\n")
    assert load(files=[tmp_path / "mine.yaml"]).system["lips"].hmm.passes == 3


@pytest.mark.parametrize("noisex", [False, True])
def test_every_noise_of_the_users_is_tested_in(tmp_path, noisex):
    mine, usual = [f"noise{number}" for number in range(7)], NoiseSettings()
    for name in [*mine, *(NOISEX if noisex else ())]:
        (tmp_path / f"{name}.wav").touch()
    (tmp_path / "notes.txt").write_text("where they were recorded")
    experiment, notes = with_noises(load("noise={test: auto, train: auto}"), tmp_path)
    assert experiment.noise.test == (*(usual.test if noisex else ()), *mine)
    assert ("notes.txt" in notes[-1], "leopard" in notes[0]) == (True, noisex)
