"""What a run says of `export/` as it ends."""

import shlex
from collections.abc import Iterator, Sequence
from contextlib import suppress

from wordfuse.errors import InputError
from wordfuse.experiment.edits import is_edited
from wordfuse.experiment.job import Job
from wordfuse.experiment.plan import EXPORT, Plan
from wordfuse.experiment.systems import find_system
from wordfuse.recognizer.export import FILE, Manifest


def export_status(plan: Plan, stages: Sequence[int]) -> Iterator[str]:
    folder = plan.workdir.path / EXPORT
    if cause := plan.why_no_export() or ("stage 11 is not among its stages" if 11 not in stages else None):
        yield f"this run makes no export: {cause}"
    if not (folder / FILE).is_file():
        return
    manifest = Manifest.load(folder)
    if not (job := _up_to_date(plan, manifest.system)):
        yield f"{folder} is out of date: it was made from other data, settings or code than this run's"
        return
    yield f"{manifest.system} is exported. Try: wordfuse recognize {shlex.quote(str(folder))} FILE"
    if (stamp := plan.workdir.stamp(job)) and is_edited(folder, stamp, FILE):
        yield (
            f"your edit of its {FILE} stays until the export changes. To keep the threshold for good, give: "
            f"--set export.threshold={manifest.threshold:g}"
        )


def _up_to_date(plan: Plan, system: str) -> Job | None:
    """The export may be of a system that this run was not asked for, or that can no longer be built."""
    with suppress(InputError):
        if find_system(plan.experiment, system) and not plan.workdir.why_redo(job := plan.export(system)):
            return job
    return None
