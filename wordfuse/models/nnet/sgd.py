"""Training a network on frame targets, on a GPU if there is one."""

import io
import warnings
from collections.abc import Sequence

import numpy as np
import torch

from wordfuse.arrays import Array
from wordfuse.devices import has_bfloat16, usable_device
from wordfuse.features.augment import Augmenter
from wordfuse.models.nnet.egs import SILENCE, Egs
from wordfuse.models.nnet.muon import Muon
from wordfuse.models.nnet.network import Network
from wordfuse.models.nnet.neural import Neural, Prototypes
from wordfuse.models.settings import NetworkSettings

WARM_UP = 0.05  # of the steps; from there the learning rate falls in a straight line
LABEL_SMOOTHING = 0.05
PRIOR_POWER, PRIOR_FLOOR = 0.7, 0.2  # without a floor, smoothing would make a rare state likely everywhere
REPORTS = 20
PROTOTYPE_EXAMPLES = 100  # a word


def fit_network(
    kind: str, dim: int, egs: Egs, augment: Augmenter, settings: NetworkSettings, wanted_device: str = "auto"
) -> tuple[Network, dict[int, float]]:
    """Also the mean loss per frame up to each of `REPORTS` steps, which it prints as it goes."""
    torch.manual_seed(settings.seed)
    torch.set_flush_denormal(True)
    rng = np.random.default_rng(settings.seed)
    device = usable_device(wanted_device)
    network = Network(kind, dim, len(egs.topology.stay), egs.stride, settings)
    network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    kernels = [weights for weights in network.parameters() if weights.ndim > 1 and weights is not network.output.weight]
    others = [weights for weights in network.parameters() if weights.ndim == 1 or weights is network.output.weight]
    optimisers = (
        Muon(kernels, settings.learning_rate, settings.weight_decay),
        torch.optim.AdamW(others, settings.learning_rate, (0.9, 0.99), weight_decay=0.01, fused=True),
    )
    halved = torch.autocast("cpu", enabled=settings.bfloat16 and has_bfloat16())
    losses, reported = [], {}
    for step, (chosen, positions, targets) in enumerate(egs.batches(rng), 1):
        features = torch.from_numpy(augment(chosen.tolist(), positions, rng)).to(device)
        with halved:
            log_posteriors = network(features)[0].flatten(0, 1)
        loss = torch.nn.functional.nll_loss(log_posteriors, torch.from_numpy(targets).to(device).flatten())
        network.zero_grad()
        ((1 - LABEL_SMOOTHING) * loss - LABEL_SMOOTHING * log_posteriors.mean()).backward()
        done = step / (egs.steps + 1)
        for optimiser in optimisers:
            optimiser.param_groups[0]["lr"] = settings.learning_rate * min(done / WARM_UP, (1 - done) / (1 - WARM_UP))
            with halved:
                optimiser.step()
        losses.append(loss.item())
        if step * REPORTS // egs.steps > (step - 1) * REPORTS // egs.steps:
            reported[step] = float(np.mean(losses))
            print(f"step {step} of {egs.steps}: loss {reported[step]:.3f} a frame", flush=True)
            losses.clear()
    torch.set_flush_denormal(False)
    return network.cpu().eval(), reported


def as_emissions(network: Network, egs: Egs, utterances: Sequence[Array], of_phones: bool = False) -> Neural:
    """`utterances` are the features of the examples, as they were recorded."""

    def speech(index: int) -> tuple[Array, Array]:
        hidden = network(torch.from_numpy(utterances[index].astype(np.float32))[None])[1][0].numpy()
        states = egs.states_at(index, np.arange(len(hidden)) * egs.stride)
        return hidden[states != SILENCE], states[states != SILENCE]

    chosen = np.random.default_rng(0).permutation(egs.commands)[: PROTOTYPE_EXAMPLES * len(egs.topology.words)]
    with torch.inference_mode():
        prototypes = Prototypes.fit(map(speech, chosen), *network.output.weight.shape)
    log_priors = None
    if of_phones:
        counts = np.bincount(np.concatenate(egs.targets), minlength=len(egs.topology.stay))
        log_priors = PRIOR_POWER * np.log(counts / counts.mean() + PRIOR_FLOOR, dtype=np.float32)
    return Neural(to_onnx(network, utterances[0].shape[1]), prototypes, log_priors)


def to_onnx(network: Network, dim: int) -> bytes:
    """For any number of utterances of any one length, so that scoring needs no torch."""
    outputs = ["log_posteriors", "hidden"]
    axes = {"features": {0: "batch", 1: "frames"}, **{name: {0: "batch", 1: "steps"} for name in outputs}}
    file = io.BytesIO()
    with warnings.catch_warnings():
        # The tracing exporter is deprecated, but the newer one takes longer than a small network's training.
        warnings.simplefilter("ignore")
        torch.onnx.export(
            network,
            (torch.zeros(2, 24, dim),),
            file,  # type: ignore[arg-type]
            input_names=["features"],
            output_names=outputs,
            dynamic_axes=axes,
            dynamo=False,
        )
    return file.getvalue()
