"""Choosing how much a graph's probabilities count, and what a word costs, on held-out speakers' N-best lists."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import product

import numpy as np
from kaldialign import edit_distance

from wordfuse.arrays import Array
from wordfuse.models.decoder import Decoder, Language
from wordfuse.models.settings import SearchSettings

LISTED = 40
WEIGHTS, COSTS = np.geomspace(1 / 3, 3, 13), np.linspace(-3, 6, 19)  # times the emissions' usual weight
BLUR = 0.5  # likewise. Lists count by their posteriors at this temperature, so that no single near tie decides
PULL = 0.15  # errors, for a setting that is one step of cost, or a factor of e in weight, from the usual


def tuned(
    held_out: Iterable[tuple[Decoder, Iterable[tuple[str, Array | None]]]], settings: SearchSettings
) -> SearchSettings:
    """From each held-out model's decoder, with its utterances' transcripts and features. Only `auto` is changed."""
    errors, grid = np.zeros(1), np.zeros((1, 2))
    for decoder, utterances in held_out:
        assert decoder.language
        usual, graph = decoder.model.hmm.emissions.language_weight, decoder.language.graph
        weights = usual * WEIGHTS if settings.weight == "auto" else [settings.weight]
        grid = np.array([*product(weights, usual * COSTS if settings.word_cost == "auto" else [settings.word_cost])])
        wide = replace(decoder, language=Language(graph, settings.model_copy(update={"n_best": LISTED})))
        errors = errors + PULL * (np.log(grid[:, 0] / usual) ** 2 + (grid[:, 1] / usual) ** 2 / 4)
        for said, stored in utterances:
            if (heard := wide.hear(stored)) and (found := [*wide.n_best(heard)]):
                terms = np.array([(graph.log_probability(sentence), -len(sentence.split())) for sentence in found])
                scores = (decoder.model.hmm.search(heard.loglikes, found) + grid @ terms.T) / (BLUR * usual)
                shares = np.exp(scores - scores.max(axis=1, keepdims=True))
                wrong = [edit_distance(said.split(), sentence.split())["total"] for sentence in found]
                errors += shares @ wrong / shares.sum(axis=1)
    weight, cost = grid[errors.argmin()].round(3).tolist()
    return settings.model_copy(update={"weight": weight, "word_cost": cost})
