"""A job over a large corpus, as one job for each shard and one that joins their tables."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from wordfuse.experiment.job import Job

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
    others = {part for needed in job.inputs for part in needed.parts.values()}
    inputs = tuple(needed.parts.get(name, needed) for needed in job.inputs if needed not in others)
    return replace(job, name=f"{job.name}/{name}", arguments={**job.arguments, **arguments}, inputs=inputs, **changes)


def joined(job: Job, parts: Mapping[str, Job]) -> Job:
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
        passes_on=job.passes_on,
        parts=parts,
    )
