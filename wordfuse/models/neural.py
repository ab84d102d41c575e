"""Emissions from a network, run by ONNX Runtime."""

from functools import cached_property
from typing import Any

import numpy as np

from wordfuse.arrays import Array
from wordfuse.errors import InputError
from wordfuse.models.prototypes import Prototypes


class Neural:
    def __init__(self, onnx: bytes, prototypes: Prototypes) -> None:
        self.onnx, self.prototypes = onnx, prototypes

    def log_likelihoods(self, frames: Array) -> Array:
        """(frames / stride, states) log posteriors. Every word is equally likely beforehand, so they serve."""
        return self.outputs(frames)[0]

    def outputs(self, frames: Array) -> tuple[Array, Array]:
        """The log posteriors, and the (frames / stride, width) last hidden layer."""
        log_posteriors, hidden = self._session.run(None, {"features": frames[None]})
        return np.ascontiguousarray(log_posteriors[0]), hidden[0]

    @cached_property
    def _session(self) -> Any:
        import onnxruntime  # Gaussian models do without it

        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.log_severity_level = 3
        try:
            return onnxruntime.InferenceSession(self.onnx, options, providers=["CPUExecutionProvider"])
        except Exception as error:  # ONNX Runtime's errors have no base class of their own
            raise InputError("the model's network.onnx is damaged. Train it again.") from error
