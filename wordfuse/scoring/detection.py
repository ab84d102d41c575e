"""How well a rejection method's scores tell right answers from intruders, from rows of stage 9's verdicts."""

from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd

from wordfuse.corpus.utterance import UNKNOWN
from wordfuse.decisions.rejection import threshold_at

ANSWERS = "right", "wrong", "intruder"
BINS = 10


def judged(verdicts: pd.DataFrame, text: Mapping[str, str]) -> pd.DataFrame:
    """With each one's `answer`, one of `ANSWERS`. What `text` does not list is no speech, and so an intruder."""
    truth = verdicts["utt"].map(lambda id_: text.get(id_, UNKNOWN))
    answers = np.select([truth == UNKNOWN, truth == verdicts["word"]], ["intruder", "right"], "wrong")
    return verdicts.assign(answer=pd.Categorical(answers, ANSWERS))


def detection(rows: pd.DataFrame, false_alarms: Iterable[float]) -> list[float]:
    """The percentage of right answers that are accepted when at most each of those percentages of intruders is."""
    right, intruders = (rows.loc[rows["answer"] == answer, "score"].to_numpy() for answer in ("right", "intruder"))
    return [100 * np.mean(right > threshold_at(intruders, rate / 100)) for rate in false_alarms]


def reliability(rows: pd.DataFrame, intruders: float) -> pd.DataFrame:
    """For each tenth of the confidence's range that is used: its `weight`, mean `confidence`, and share `right`.

    The utterances are weighted so that `intruders` percent are intruders.
    """
    share, intruder = intruders / 100, rows["answer"] == "intruder"
    weight = np.where(intruder, share / intruder.sum(), (1 - share) / (~intruder).sum())
    values = pd.DataFrame({"weight": 1, "confidence": rows["score"], "right": rows["answer"] == "right"})
    bins = values.mul(weight, axis=0).groupby((rows["score"] * BINS).clip(upper=BINS - 1).astype(int)).sum()
    return bins.div(bins["weight"], axis=0).assign(weight=bins["weight"])


def calibration_error(bins: pd.DataFrame) -> float:
    """The expected one, from `reliability`."""
    return float((bins["weight"] * (bins["confidence"] - bins["right"]).abs()).sum())
