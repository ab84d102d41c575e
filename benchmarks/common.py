"""What the benchmarks share: timing whole processes, and larger corpora made from a real one."""

import os
import shlex
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from wordfuse.commandline import Parser
from wordfuse.corpus.audio import stored_as
from wordfuse.corpus.utterance import Utterance
from wordfuse.errors import InputError
from wordfuse.media.audio import read_speech, resample
from wordfuse.recipe.layout import ROOT, shared_steps
from wordfuse.simulate.settings import SYNTHETIC

RATE = 16000


@dataclass(frozen=True)
class Usage:
    """Of a process and all that it started."""

    cpu: float
    wall: float
    peak_gb: float  # of the largest among them


def timed(*command: object) -> Usage:
    words, started = list(map(str, command)), time.monotonic()
    environment = os.environ | {"WORDFUSE_PYTHON": sys.executable, "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    with tempfile.TemporaryFile() as log, subprocess.Popen(words, stdout=log, stderr=log, env=environment) as process:
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            log.seek(0)
            raise InputError(f"{shlex.join(words)} failed:\n{log.read().decode(errors='replace')[-2000:]}")
    peak = usage.ru_maxrss / (1e9 if sys.platform == "darwin" else 1e6)
    return Usage(usage.ru_utime + usage.ru_stime, time.monotonic() - started, peak)


def recipe(name: str, work: Path, *options: object) -> Usage:
    return timed(ROOT / "egs" / name / "run.sh", "--workdir", work, *options)


def run_step(stage: int, *arguments: object) -> Usage:
    return timed(sys.executable, ROOT / "steps" / shared_steps()[stage - 1], *arguments)


def corpus_parser(description: str | None) -> Parser:
    parser = Parser(description=description)
    add = parser.add_argument
    add("--corpus", type=Path, required=True, metavar="DIR", help="Arabic Speech Commands")
    add("--noise-dir", type=Path, metavar="DIR", help="NOISEX-92 (default: noisex92 beside the corpus, else generated)")
    add("--copies", type=int, default=10, metavar="N", help="of the corpus, for the large size (default: 10)")
    return parser


def noise_options(corpus: Path, folder: Path | None) -> list[str]:
    if (folder := folder or corpus.absolute().parent / "noisex92").is_dir():
        return [f"--noise-dir={folder}"]
    print("There is no --noise-dir, so the noises are generated.")
    return [f"--set=noise.test={' '.join(SYNTHETIC)}", f"--set=noise.train={SYNTHETIC[0]}", "--set=noise.dev="]


@contextmanager
def scratch() -> Iterator[Path]:
    """It takes some GB. TMPDIR says where."""
    with tempfile.TemporaryDirectory(prefix="wordfuse-benchmark-") as folder:
        yield Path(folder).resolve()


def perturbed(utterances: Sequence[Utterance], copies: int, folder: Path) -> list[Utterance]:
    """The utterances, and further copies at another speed (within 10%) and level. Their audio goes into `folder`."""
    rng, made = np.random.default_rng(0), list(utterances)
    for utterance in utterances:
        assert utterance.audio
        samples = read_speech(utterance.audio, RATE)
        for copy in range(1, copies):
            changed = resample(samples, RATE, 100 * round(RATE / 100 * rng.uniform(0.9, 1.1))) * rng.uniform(0.4, 1)
            stored = stored_as(replace(utterance, id=f"{utterance.id}-c{copy}"), changed, RATE, folder)
            made.append(replace(stored, fold=utterance.fold))
    return made
