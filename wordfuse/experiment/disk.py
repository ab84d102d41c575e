"""Whether the audio, features and scores that a run is about to write will fit."""

import shutil
from collections.abc import Sequence

from wordfuse.errors import InputError
from wordfuse.experiment.job import Job
from wordfuse.experiment.workdir import Workdir

SPARE = 1.1  # for models and logs


def check_space(workdir: Workdir, pending: Sequence[Job], at_once: int) -> None:
    """A job's old files are freed, but only once its new ones are written."""
    sized = [(job.size, sum(s.files.values()) if (s := workdir.stamp(job)) else 0) for job in pending if job.size]
    growth = sum(max(new - old, 0) for new, old in sized)
    needed = SPARE * (growth + sum(sorted((min(pair) for pair in sized), reverse=True)[:at_once]))
    if needed > (free := shutil.disk_usage(workdir.path).free):
        raise InputError(
            f"this run needs about {_readable(needed)}, and {workdir.path} has {_readable(free)} free. "
            'Make room, give another --workdir, or ask for fewer conditions, as with --set noise.snrs="20 10 0".'
        )


def _readable(size: float) -> str:
    return f"{size / 1e9:,.1f} GB" if size >= 1e9 else f"{size / 1e6:.1f} MB"
