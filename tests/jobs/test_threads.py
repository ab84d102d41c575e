"""One core a job. The libraries are asked, in fresh processes whose environment tells them to take more."""

import json
import sys

import pytest
from helpers import ENVIRONMENT, command

VARIABLES = [f"{name}_NUM_THREADS" for name in ("OMP", "OPENBLAS", "GOTO", "MKL", "BLIS", "NUMBA")]
GREEDY = {**ENVIRONMENT, **dict.fromkeys([*VARIABLES, "OPENCV_FOR_THREADS_NUM"], "3")}
GREEDY["MKL_DOMAIN_NUM_THREADS"] = "MKL_DOMAIN_ALL=3"
UNSET = {name: value for name, value in ENVIRONMENT.items() if "THREADS" not in name}
WORKER = """
import importlib, json, sys
import wordfuse.jobs.worker

for job in sys.argv[1:]:
    if job == "torch":  # it settles its count at its first operation
        import torch
        torch.ones(99, 99).matmul(torch.ones(99, 99)).sum()
    else:
        importlib.import_module("wordfuse.models.hmm.baum_welch")

import cv2, numba, threadpoolctl
from onnx import TensorProto, helper
from sklearn.utils._openmp_helpers import _openmp_effective_n_threads
from wordfuse.models.nnet.neural import Neural

x, y = (helper.make_tensor_value_info(name, TensorProto.FLOAT, [1]) for name in "xy")
graph = helper.make_graph([helper.make_node("Relu", ["x"], ["y"])], "relu", [x], [y])
network = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])
options = Neural(network.SerializeToString(), None)._session.get_session_options()
counts = {"numba": numba.get_num_threads(), "torch": torch.get_num_threads(), "opencv": cv2.getNumThreads()}
counts |= {"sklearn": _openmp_effective_n_threads(), "onnxruntime": options.intra_op_num_threads}
print(json.dumps(counts | {pool["filepath"]: pool["num_threads"] for pool in threadpoolctl.threadpool_info()}))
"""


@pytest.mark.parametrize(
    ("jobs", "environment"),
    [(("torch", "train_hmms"), UNSET), (("train_hmms", "torch"), GREEDY)],
    ids=["torch", "hmms"],
)
def test_a_worker_keeps_to_one_thread_in_any_order_of_jobs(jobs, environment):
    counts = json.loads(command(sys.executable, "-c", WORKER, *jobs, env=environment))
    assert counts == dict.fromkeys(counts, 1)


def test_a_program_whose_numba_threads_run_can_still_compile():
    program = "import numba; numba.get_num_threads(); import wordfuse.recipe; print(numba.njit(lambda: 7)())"
    assert command(sys.executable, "-c", program, env=GREEDY) == "7\n"
