"""A job over a large corpus, as one job for each shard and one that joins their tables."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from wordfuse.experiment.job import Job

MADE_UP = "made_up"  # the part that decodes made-up words, whose halves may lie in any shards
DATA_ARGUMENTS = "data", "microphones"  # those that name a data dir, or several


def part_of(job: Job, name: str, **changes: Any) -> Job:
    """The same work on the shard `name`. It reads that shard of its inputs, so its cost does not grow with theirs."""

    def own_shard(folder: Path) -> Path:
        maker = max((i for i in job.inputs if folder.is_relative_to(i.folder)), key=lambda i: len(i.name))
        return maker.folder / name / folder.relative_to(maker.folder)

    arguments = {
        key: (own_shard(value) if isinstance(value, Path) else [*map(own_shard, value)])
        for key, value in job.arguments.items()
        if key in DATA_ARGUMENTS
    }
    inputs = tuple(needed.parts.get(name, needed) for needed in job.inputs)
    return replace(
        job, name=f"{job.name}/{name}", arguments={**job.arguments, **arguments}, inputs=inputs, whole=job, **changes
    )


def joined(job: Job, parts: Mapping[str, Job], size: int = 0) -> Job:
    """What stands in `job`'s place. Its tables point into the parts' audio and archives."""
    # Nothing else may ask for the whole of its inputs, and users should find their tables too.
    inputs = (*parts.values(), *(needed for needed in job.inputs if needed.parts))
    arguments = {"parts": [part.folder for part in parts.values()]}
    return Job(
        job.stage,
        job.name,
        "join_parts",
        arguments,
        inputs,
        utterances=job.utterances,
        parts=parts,
        whole=job,
        size=size,
    )


def stale_parts(job: Job, work: Path) -> list[Path]:
    """Those that an earlier run left in its folder, when the corpus was divided otherwise."""
    folders = [*(work / job.name).glob("part[0-9]*"), *(work / job.name).glob(MADE_UP)]
    return [folder for folder in folders if folder.name not in job.parts and job.stage in (2, 3, 7)]
