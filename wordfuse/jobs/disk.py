"""Whether what a run is about to write will fit."""

import shutil
from collections.abc import Sequence

from wordfuse.errors import InputError
from wordfuse.jobs.job import Job
from wordfuse.jobs.ledger import Ledger

SPARE = 1.1  # for models and logs


def check_space(ledger: Ledger, pending: Sequence[Job], at_once: int, remedy: str) -> None:
    """A job's old files are freed, but only once its new ones are written."""
    sized = [(job.size, sum(s.files.values()) if (s := ledger.stamp(job)) else 0) for job in pending if job.size]
    growth = sum(max(new - old, 0) for new, old in sized)
    needed = SPARE * (growth + sum(sorted((min(pair) for pair in sized), reverse=True)[:at_once]))
    if needed > (free := shutil.disk_usage(ledger.path).free):
        raise InputError(f"this run needs about {_readable(needed)} of disk, and {_readable(free)} is free. {remedy}")


def _readable(size: float) -> str:
    return f"{size / 1e9:,.1f} GB" if size >= 1e9 else f"{size / 1e6:.1f} MB"
