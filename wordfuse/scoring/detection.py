"""How well a rejection method's scores tell right answers from intruders."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from wordfuse.arrays import Array
from wordfuse.corpus.utterance import UNKNOWN
from wordfuse.decisions.rejection import threshold_at
from wordfuse.decisions.verdicts import Verdicts

FALSE_ALARMS = 1, 5, 10, 20, 30, 40, 50, 60, 70, 80
BINS = 10


@dataclass(frozen=True)
class Detection:
    """Rates are in percent, and NaN where there is nothing to count."""

    verdicts: Verdicts
    right: Array
    intruder: Array

    @classmethod
    def of(cls, verdicts: Verdicts, text: Mapping[str, str]) -> "Detection":
        """What `text` does not list is no speech, and so an intruder."""
        truth = np.array([text.get(id_, UNKNOWN) for id_ in verdicts.ids])
        return cls(verdicts, truth == np.array(verdicts.words), truth == UNKNOWN)

    @property
    def comparable(self) -> bool:
        return bool(self.right.any() and self.intruder.any())

    def at(self, false_alarm: float) -> float:
        """Of the right answers, those accepted when at most `false_alarm` of the intruders are."""
        scores = self.verdicts.scores
        return _percent(scores[self.right] > threshold_at(scores[self.intruder], false_alarm / 100))

    def accepted(self) -> tuple[float, float, float]:
        """At the default threshold: of right answers, of wrong answers to commands, and of intruders."""
        accepted, wrong = self.verdicts.accepted, ~self.right & ~self.intruder
        return _percent(accepted[self.right]), _percent(accepted[wrong]), _percent(accepted[self.intruder])

    def reliability(self, intruders: float) -> tuple[Array, Array, Array]:
        """For each tenth of the confidence's range that is used: its weight, mean confidence, and share right.

        The utterances are weighted so that `intruders` percent are intruders.
        """
        share, scores = intruders / 100, self.verdicts.scores
        weights = np.where(self.intruder, share / self.intruder.sum(), (1 - share) / np.sum(~self.intruder))
        bins = np.minimum(scores * BINS, BINS - 1).astype(int)
        mass, claimed, right = (np.bincount(bins, weights * values, BINS) for values in (1, scores, self.right))
        used = mass > 0
        return mass[used], claimed[used] / mass[used], right[used] / mass[used]

    def calibration_error(self, intruders: float) -> float:
        mass, claimed, right = self.reliability(intruders)
        return float(mass @ np.abs(claimed - right))


def _percent(chosen: Array) -> float:
    return 100 * float(chosen.mean()) if len(chosen) else np.nan
