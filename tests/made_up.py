"""Results from made-up score tables, in which one word has most of the recordings."""

import numpy as np
import soundfile
from helpers import tone

from wordfuse.corpus.datadir import write_data_dir
from wordfuse.corpus.utterance import Clip, Utterance
from wordfuse.decisions.rejection import VERDICT_COLUMNS, VERDICTS
from wordfuse.decisions.scores import ScoreTable
from wordfuse.decisions.settings import RejectionSettings
from wordfuse.report.reported import Condition, Reported, System
from wordfuse.report.write import write_results
from wordfuse.textfiles import write_keyed, write_tsv

WORDS = "no", "stop", "yes"
SAID = ["no", "stop", *["yes"] * 18]
# `lazy` makes the fewest errors, by never saying anything but the commonest word.
ANSWERS = {"lazy": ["yes"] * 20, "fair": ["no", "stop", *["no"] * 3, *["yes"] * 15]}


def experiment(work, answers, verdicts=None):
    """Six speakers each say SAID, and get the same answers. With `verdicts` by condition, `fair` is exported."""
    utterances = [
        Utterance(f"s{speaker}-{take:02}", f"s{speaker}", word, Clip("data/clean/all.wav"), fold=1 + speaker // 3)
        for speaker in range(6)
        for take, word in enumerate(SAID)
    ]
    ids = tuple(utterance.id for utterance in utterances)
    write_data_dir(work / "data/clean", utterances)
    write_keyed(work / "data/clean/utt2hash", {id_: f"{id_} -" for id_ in ids})
    soundfile.write(work / "data/clean/all.wav", tone(), 16000)
    noisy = work / "data/fan_0dB"
    write_keyed(noisy / "wav.scp", dict.fromkeys(ids, "data/fan_0dB/all.wav"))
    soundfile.write(noisy / "all.wav", np.zeros(99), 16000)
    (work / "workdir.json").write_text("{}")
    systems, judged, exported = {}, {}, "fair" if verdicts else None
    for condition, rows in (verdicts or {}).items():
        write_tsv(work / condition / VERDICTS, VERDICT_COLUMNS, rows)
        judged.setdefault("confidence", {})[condition] = [work / condition]
    for name, words in answers.items():
        ScoreTable(ids, WORDS, 1.0 * np.equal.outer(words * 6, WORDS), {}).save(work / name)
        systems[name] = System({"clean": [work / name], "fan_0dB": [work / name]}, judged, [], [], False, False)
    conditions = [Condition("clean", None, 0), Condition("fan_0dB", "fan", 0)]
    settings = {"noise.speech_power": "active"}
    nothing = {"room": None, "audio": {}, "mouths": None, "discrete_model": None, "lip_model": None}
    what = "made up", work / "data/clean", ["fold1", "fold2"], conditions, systems, exported, settings
    write_results(work / "results", Reported(*what, RejectionSettings(), **nothing, lip_pictures=None), [], [], 0, 0)
    return work
