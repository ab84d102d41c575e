"""What the best word's alignment says about whether it was really said. These become columns of a score table."""

from typing import NamedTuple, cast

import numpy as np

from wordfuse.arrays import Array
from wordfuse.models.discrete import Discrete
from wordfuse.models.hmm import Emissions, Hmm
from wordfuse.models.model import EMISSIONS, Model
from wordfuse.models.neural import Neural
from wordfuse.vecmath import summing

FILLER_CANDIDATES = 10
COLUMNS = "frames", "start", "end", "over_silence", "fit", "weakest_state", "unexplained"
OWN_COLUMNS: dict[str, tuple[str, ...]] = {
    "gaussian": (),
    "discrete": ("likelihood_ratio", "entropy", "model_entropy"),
    "neural": ("likeness", "least_likeness"),
}


class Decoded(NamedTuple):
    scores: Array  # (words,)
    evidence: dict[str, float]


def decode(model: Model, stored: Array | None) -> Decoded:
    """Every word's score, and the evidence for the best word, which is all 0 where no word can be scored."""
    hmm, emissions = model.hmm, model.hmm.emissions
    columns = COLUMNS + OWN_COLUMNS[EMISSIONS[type(emissions)]]
    found = dict.fromkeys(columns, 0.0)
    if stored is None:
        return Decoded(np.full(len(hmm.words), -np.inf), found)
    if isinstance(emissions, Neural):
        loglikes, hidden = emissions.outputs(model.frames(stored))
    else:
        loglikes = emissions.log_likelihoods(model.frames(stored))
    scores, found["frames"] = hmm.search(loglikes), len(loglikes)
    if scores[first := scores.argmax()] == -np.inf:
        return Decoded(scores, found)
    best = Alignment(hmm, hmm.words[first], loglikes)
    # A network's posteriors are relative to all states already.
    found |= of_any_model(hmm, best, loglikes, 0 if isinstance(emissions, Neural) else loglikes.max(axis=1))
    if isinstance(emissions, Neural):
        likeness = emissions.prototypes.likeness(best.state_means(hidden), np.array(best.states))
        found |= {"likeness": likeness.mean(), "least_likeness": likeness.min()}
    elif isinstance(emissions, Discrete):
        found |= of_the_paper(cast(Hmm[Discrete], hmm), best, loglikes, scores)
    return Decoded(scores, found)


class Alignment:
    """A word's best path through one utterance."""

    def __init__(self, hmm: Hmm[Emissions], word: str, loglikes: Array) -> None:
        self.states = hmm.chains.words[word]
        nodes, graph = hmm.best_path(word, loglikes)
        # Each frame's log likelihood, silence included; where each of the word's states begins, and the last ends.
        self.emitted, self.bounds = _traced(loglikes, nodes, graph.state, len(hmm.chains.silence))

    def state_means(self, values: Array) -> Array:
        """(frames, …) values as each state's mean."""
        return (np.add.reduceat(values[: self.bounds[-1]], self.bounds[:-1]).T / np.diff(self.bounds)).T


@summing
def _traced(loglikes: Array, nodes: Array, states: Array, silence: int) -> tuple[Array, Array]:
    emitted, bounds = np.empty(len(nodes), np.float32), np.zeros(len(states) - 2 * silence + 1, np.int64)
    for t, node in enumerate(nodes):
        emitted[t] = loglikes[t, states[node]]
        bounds[max(node - silence + 1, 0) :] += 1
    return emitted, bounds


def of_any_model(hmm: Hmm[Emissions], best: Alignment, loglikes: Array, filler: Array | float) -> dict[str, float]:
    """`filler` is each frame's log likelihood if any state may follow any other."""
    silence = np.array(hmm.chains.silence, int)
    return dict(
        zip(COLUMNS[1:], _along_path(loglikes, best.emitted, best.emitted - filler, best.bounds, silence), strict=True)
    )


@summing
def _along_path(loglikes: Array, emitted: Array, fits: Array, bounds: Array, silence: Array) -> tuple[float, ...]:
    """The values of `COLUMNS`, from `start` on."""
    frames, count, over_silence = len(loglikes), bounds[-1] - bounds[0], 0.0
    for t in range(frames if len(silence) else 0):
        silent = loglikes[t, silence[0]]
        for state in silence:
            silent = max(silent, loglikes[t, state])
        over_silence += emitted[t] - silent
    spoken = fits[bounds[0] : bounds[-1]].sum()
    weakest = min([fits[bounds[k] : bounds[k + 1]].mean() for k in range(len(bounds) - 1)])
    edges = bounds[0] / frames, bounds[-1] / frames
    return (*edges, over_silence / count, spoken / count, weakest, (fits.sum() - spoken) / count)


def of_the_paper(hmm: Hmm[Discrete], best: Alignment, loglikes: Array, scores: Array) -> dict[str, float]:
    """Cheong et al.'s three tests, each so that higher means accept.

    The filler's probability of a frame is the mean over the N best words, each along its own alignment.
    """
    candidates = [hmm.words[index] for index in np.argsort(-scores)[:FILLER_CANDIDATES] if scores[index] > -np.inf]
    emitted = np.stack([Alignment(hmm, word, loglikes).emitted for word in candidates])
    ratio = best.emitted - np.logaddexp.reduce(emitted) + np.log(len(candidates))
    return {
        "likelihood_ratio": ratio[best.bounds[0] : best.bounds[-1]].mean(),
        # H(filler) - H(word), where a state's entropy is the mean of -log2 P over the frames aligned to it.
        "entropy": hmm.chains.phone_states * best.state_means(ratio).mean() / np.log(2),
        "model_entropy": np.mean([word_entropy(hmm, word) for word in candidates]) - word_entropy(hmm, candidates[0]),
    }


def word_entropy(hmm: Hmm[Discrete], word: str) -> float:
    """In bits: the mean over its phones of the sum over each one's states."""
    return hmm.chains.phone_states * float(hmm.emissions.entropies[list(hmm.chains.words[word])].mean())
