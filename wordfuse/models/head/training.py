"""Training a head, and adding to one. Both only take means, so they need no passes and hold no frames."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import median

import numpy as np

from wordfuse.arrays import Array, loading, save_arrays, unit_rows
from wordfuse.models.head.head import OTHER_SPEECH, SILENCE, Head
from wordfuse.models.hmm.hmm import Hmm
from wordfuse.models.hmm.topology import Topology
from wordfuse.models.settings import HeadSettings
from wordfuse.models.takes import Take

FORMAT_VERSION = 1
STATES = 2, 12  # the fewest and the most of a word
SPEECH_SOUNDS, SILENCES = 256, 96  # prototypes
FRAMES_PER_PROTOTYPE = 20  # at least, on average
NEW_SHARE = 0.6  # of a prototype that is added to a known word; the rest is the word's first


@dataclass(frozen=True)
class Background:
    """What other speech is like. It rests on no corpus, so all folds share it."""

    speech: Array  # (sounds, dim) means
    silence: Array
    scatter: Array  # (dim, dim) around the means of `speech`

    @classmethod
    def fit(cls, takes: Sequence[Take], features: Iterable[Array]) -> "Background":
        speech, silence = [], []
        for take, frames in zip(takes, features, strict=True):
            inside = take.spoken(len(frames))
            speech.append(frames[inside])
            silence.append(frames[np.convolve(inside, np.ones(3))[1:-1] == 0])
        spoken = np.concatenate(speech)
        # Partly whitened, so that the sounds do not only follow the few widest directions.
        means, within = _clusters(spoken, spoken @ _whitening(np.cov(spoken.T), shrinkage=3), SPEECH_SOUNDS)
        quiet = np.concatenate(silence)
        return cls(means, _clusters(quiet, quiet, SILENCES)[0], within.T @ within / len(within))

    def save(self, folder: Path) -> None:
        save_arrays(folder / "background", FORMAT_VERSION, {}, vars(self))

    @classmethod
    def load(cls, folder: Path) -> "Background":
        with loading(folder / "background", FORMAT_VERSION, "Run stage 6 again.") as (_, arrays):
            return cls(**arrays)


def train_head(
    takes: Sequence[Take], features: Iterable[Array], background: Background, settings: HeadSettings
) -> Hmm[Head]:
    topology = Topology.whole_word(_lengths(takes, settings), silence_states=1)
    means, scatter = _statistics(takes, features, topology)
    whitening = _whitening(scatter + settings.talk_share * (background.scatter - scatter), settings.shrinkage)
    parts = background.speech, background.silence, means
    states = [OTHER_SPEECH] * len(background.speech) + [SILENCE] * len(background.silence) + [*range(len(means))]
    head = Head(background.speech.mean(axis=0), whitening, np.empty(0), np.array(states))
    return Hmm(topology, replace(head, prototypes=head.directions(np.concatenate(parts))))


def adapt_head(hmm: Hmm[Head], takes: Sequence[Take], features: Iterable[Array], settings: HeadSettings) -> Hmm[Head]:
    """New words get states, and known ones another prototype for each of theirs. All that it had stays as it is."""
    head, known = hmm.emissions, {word: len(states) for word, states in hmm.topology.words.items()}
    topology = Topology.whole_word(known | _lengths(takes, settings) | known, silence_states=1)
    heard = np.array(sorted({state for take in takes for state in topology.words[take.word]}))
    added = head.directions(_statistics(takes, features, topology)[0][heard])
    old = heard <= head.states[-1]
    added[old] = NEW_SHARE * added[old] + (1 - NEW_SHARE) * head.prototypes[np.searchsorted(head.states, heard[old])]
    order = np.argsort(states := np.append(head.states, heard), kind="stable")
    prototypes = np.concatenate([head.prototypes, unit_rows(added)])
    return Hmm(topology, replace(head, prototypes=prototypes[order], states=states[order]))


def _lengths(takes: Iterable[Take], settings: HeadSettings) -> dict[str, int]:
    """Each word's number of states."""
    durations = defaultdict(list)
    for take in takes:
        durations[take.word].append(1000 * (take.end - take.start))
    return {w: int(np.clip(round(median(durations[w]) / settings.state_ms), *STATES)) for w in sorted(durations)}


def _statistics(takes: Sequence[Take], features: Iterable[Array], topology: Topology) -> tuple[Array, Array]:
    """Each state's mean, and the scatter of speech around those.

    A word's states take equal shares of it. Aligning them with the model that they give was tried, and does worse.
    """
    sums, counts = defaultdict[int, Array | float](float), np.zeros(len(topology.stay))
    squares: Array | float = 0.0
    for take, frames in zip(takes, features, strict=True):
        progress, chain = take.progress(len(frames)), topology.words[take.word]
        shares = {SILENCE: ~take.spoken(len(frames))}
        for place, state in enumerate(chain):
            distance = np.abs(progress * len(chain) - place - 0.5)
            shares[state] = distance <= max(0.5, distance.min())  # a short word's states share frames
        for state, share in shares.items():
            sums[state] += frames[share].sum(axis=0, dtype=float)
            counts[state] += share.sum()
        spoken = np.concatenate([frames[shares[state]] for state in chain])
        squares += spoken.T @ spoken
    means = np.zeros((len(counts), len(np.atleast_1d(sums[SILENCE]))))
    for state, total in sums.items():
        means[state] = total / max(counts[state], 1)
    scatter = (squares - (means.T * counts)[:, 1:] @ means[1:]) / counts[1:].sum()
    return means.astype(np.float32), scatter


def _clusters(frames: Array, places: Array, most: int) -> tuple[Array, Array]:
    """The means of frames that lie near each other in `places`, and each frame less its mean."""
    from sklearn.cluster import KMeans  # slow to import, and adapting does without it

    count = int(np.clip(len(frames) // FRAMES_PER_PROTOTYPE, 1, most))
    labels = KMeans(count, init="random", n_init=1, max_iter=8, random_state=0).fit_predict(places)
    used, labels = np.unique(labels, return_inverse=True)
    means = np.stack([frames[labels == label].mean(axis=0) for label in range(len(used))])
    return means, frames - means[labels]


def _whitening(scatter: Array, shrinkage: float) -> Array:
    """`shrinkage` times the mean variance is added in every direction."""
    added = shrinkage * np.trace(scatter) / len(scatter) * np.eye(len(scatter))
    return np.linalg.cholesky(np.linalg.inv(scatter + added)).astype(np.float32)
