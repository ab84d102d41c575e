"""Running an ONNX graph, on one core."""

from pathlib import Path
from typing import Any

from wordfuse.errors import InputError


def session(graph: bytes | Path, if_damaged: str) -> Any:
    import onnxruntime  # Gaussian models do without it

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 3
    try:
        # As bytes, a graph cannot name other files for its weights.
        data = graph.read_bytes() if isinstance(graph, Path) else graph
        return onnxruntime.InferenceSession(data, options, providers=["CPUExecutionProvider"])
    except Exception as error:  # ONNX Runtime's errors have no base class of their own
        raise InputError(if_damaged) from error
