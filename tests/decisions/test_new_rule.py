"""A new fusion rule is one file in the package and one line in `RULES`."""

import shutil
import sys
from pathlib import Path

from helpers import ENVIRONMENT, command

import wordfuse

RULE = """
import numpy as np

def fit(held_out, text, settings):
    return {"stream": (held_out.scores.argmax(axis=2) == held_out.columns(text)).sum(axis=1).argmax()}

def fuse(parameters, streams, settings):
    return streams.weighed(np.eye(len(streams.scores))[parameters["stream"]])
"""
PROGRAM = """
from pathlib import Path
import numpy as np
from wordfuse.decisions.fusion import Fusion
from wordfuse.decisions.scores import ScoreTable
from wordfuse.decisions.settings import FusionSettings
from wordfuse.decisions.streams import Streams

streams = Streams.of(*(ScoreTable(("u",), ("a", "b"), np.array([row]), {}) for row in ([0.0, -9.0], [-1.0, 0.0])))
Fusion.fit("best_stream", streams, {"u": "b"}, FusionSettings()).save(Path("fusion"))
print(Fusion.load(Path("fusion"))(streams).hypotheses())
"""


def test_a_new_rule_is_fitted_saved_loaded_and_applied(tmp_path):
    ignored = shutil.ignore_patterns("__pycache__")
    package = shutil.copytree(Path(wordfuse.__file__).parent, tmp_path / "wordfuse", ignore=ignored)
    (package / "decisions/best_stream.py").write_text(RULE)
    settings = package / "decisions/settings.py"
    settings.write_text(settings.read_text().replace("RULES = (\n", 'RULES = (\n    "best_stream",\n'))
    printed = command(sys.executable, "-c", PROGRAM, cwd=tmp_path, env=ENVIRONMENT | {"PYTHONPATH": str(tmp_path)})
    assert printed.strip() == "{'u': 'b'}"
