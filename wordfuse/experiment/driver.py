"""A run: plan the jobs, check that the chosen stages have their inputs, and redo what is out of date."""

import contextlib
import shutil
import time
from collections.abc import Iterable, Iterator, Sequence

from wordfuse.errors import InputError, counted, suggestion
from wordfuse.experiment.disk import check_space
from wordfuse.experiment.export_status import export_status
from wordfuse.experiment.job import Job
from wordfuse.experiment.layout import STAGES, stage_script
from wordfuse.experiment.needs import check_needs
from wordfuse.experiment.options import RunOptions
from wordfuse.experiment.output import remove_output
from wordfuse.experiment.plan import Plan
from wordfuse.experiment.plan_corpus import plan_origin, plan_prepare
from wordfuse.experiment.plan_report import RESULTS
from wordfuse.experiment.request import Request, make_request
from wordfuse.experiment.runner import Runner
from wordfuse.experiment.sharding import stale_parts
from wordfuse.experiment.slurm import SlurmRunner, wait_for_survivors
from wordfuse.experiment.workdir import Workdir
from wordfuse.experiment.worker import Order
from wordfuse.textfiles import read_text

SHOWN_NOTES = 12


def run(options: RunOptions) -> None:
    if options.nj is not None and options.nj < 1:
        raise InputError(f"--nj {options.nj} is not possible: it must be 1 or more.")
    if options.cmd == "slurm" and not options.dry_run and not shutil.which("sbatch"):
        raise InputError("--cmd slurm needs sbatch, which is not on PATH. Run this on the cluster's login node.")
    workdir = Workdir(options.workdir)
    request = make_request(options, workdir)
    check_needs(request)
    if options.job:
        _repeat_job(options.job, request, workdir)
        return
    for change in request.changes:
        print(f"changed since the last run: {change}")
    for note in request.notes:
        print(note)
    selection = [f"--systems={' '.join(options.systems)}"] if options.systems else []
    runner = Runner(workdir, options.at_once, selection)
    if options.cmd == "slurm":
        runner = SlurmRunner(workdir, options.at_once, selection, request.experiment.slurm)
    with contextlib.nullcontext() if options.dry_run else _alone_in(workdir), runner:
        _Run(options, request, workdir, runner).go()


@contextlib.contextmanager
def _alone_in(workdir: Workdir) -> Iterator[None]:
    with workdir.locked():
        wait_for_survivors(workdir.path)
        yield


class _Run:
    def __init__(self, options: RunOptions, request: Request, workdir: Workdir, runner: Runner) -> None:
        self.options, self.request, self.workdir, self.runner = options, request, workdir, runner

    def go(self) -> None:
        stages, workdir = self.options.stages, self.workdir
        if not (prepared := self._prepare()):
            for stage in stages[1:]:
                print(f"stage {stage}, {STAGES[stage]}: depends on what stage 1 finds")
            return
        jobs = (plan := Plan(self.request, workdir, prepared)).jobs()
        self._require([needed for job in jobs if job.stage in stages for needed in job.inputs], given=stages)
        if not self.options.dry_run:
            check_space(workdir, self._out_of_date(job for job in jobs if job.stage in stages), self.options.at_once)
        self._commit(outdated=any(workdir.stamp(job) and job.name != RESULTS for job in self._out_of_date(jobs)))
        for stage in stages:
            if stage > 1:
                self._run_stage(stage, [job for job in jobs if job.stage == stage])
        if not self.options.dry_run:
            self._sum_up(plan, any(job.name == RESULTS and job.stage in stages for job in jobs))

    def _prepare(self) -> Job | None:
        """Stage 1, on which the plan of all others rests. None if this is a dry run, and stage 1 is out of date."""
        origin = plan_origin(self.request)
        prepared = plan_prepare(self.request, self.workdir.path, origin)
        if 1 not in self.options.stages:
            self._require([prepared], given=[])
            return prepared
        if pending := self._out_of_date([*prepared.inputs, prepared]):
            self._commit(outdated=True)
        if origin in pending:
            self._run_stage(1, prepared.inputs, "get the corpus")
            prepared = plan_prepare(self.request, self.workdir.path, origin)
        self._run_stage(1, [prepared])
        return None if pending and self.options.dry_run else prepared

    def _out_of_date(self, jobs: Iterable[Job]) -> list[Job]:
        return [job for job in jobs if self.workdir.why_redo(job)]

    def _require(self, inputs: Iterable[Job], given: Sequence[int]) -> None:
        """Refuse to start unless every input is up to date, or will be made by one of the `given` stages."""
        lacking: dict[Job, None] = {}
        waiting = list(inputs)
        while waiting:
            job = waiting.pop()
            if job not in lacking and job.stage not in given and self.workdir.why_redo(job):
                lacking[job] = None
                waiting += job.inputs
        if lacking:
            job = min(lacking, key=lambda job: (job.stage, job.name))
            if self.options.recipe is None:
                remedy = f"Run steps/{stage_script(job.stage).name} with the same options."
            elif job.stage > min(self.options.stages, default=max(STAGES)):
                remedy = f"Repeat this command without skipping stage {job.stage}."
            else:
                remedy = f"Repeat this command with --stage {job.stage}."
            cause = f"{job.name} is needed ({self.workdir.why_redo(job)})"
            raise InputError(f"stage {job.stage} ({STAGES[job.stage]}) must run first: {cause}.\n{remedy}")

    def _commit(self, outdated: bool) -> None:
        """The run goes ahead. Results that it outdates go now, since it may not get as far as new ones."""
        if self.options.dry_run:
            return
        if outdated or self.request.changes:
            for note in remove_output(self.workdir.path / RESULTS):
                print(note)
        self.workdir.remember(self.request.memory)

    def _run_stage(self, stage: int, jobs: Sequence[Job], name: str = "") -> None:
        title, pending = f"stage {stage}, {name or STAGES[stage]}:", self._out_of_date(jobs)
        if not pending:
            print(title, "up to date" if jobs else "nothing to do", flush=True)
            return
        count = f"{len(pending)} of " * (len(pending) < len(jobs)) + counted(len(jobs), "job")
        if self.options.dry_run:
            print(title, "would run", count)
            for job in pending:
                print(f"  {job.name} ({self.workdir.why_redo(job)})")
            return
        print(title, count, flush=True)
        started = time.monotonic()
        for folder in (folder for job in pending for folder in stale_parts(job, self.workdir.path)):
            remove_output(folder)
        self.runner.run(pending)
        notes = list(dict.fromkeys(note for job in pending if (s := self.workdir.stamp(job)) for note in s.notes))
        for note in notes[:SHOWN_NOTES]:
            print(f"  {note}")
        if len(notes) > SHOWN_NOTES:
            print(f"  ... and {len(notes) - SHOWN_NOTES} more notes, in the logs and the report")
        print(f"  done in {time.monotonic() - started:.1f} s", flush=True)

    def _sum_up(self, plan: Plan, reported: bool) -> None:
        work = self.workdir.path
        print()
        if reported:
            print(read_text(work / RESULTS / "summary.txt"))
            print(f"Report:   {work / RESULTS / 'report.html'}, with RESULTS.md, tables and figures beside it")
        places = {"Data": "data", "Features": "feats", "Models": "exp", "Logs": "log"}
        for label, folder in places.items():
            if (work / folder).is_dir():
                print(f"{label + ':':9} {work / folder}")
        print("Export:  ", "\n          ".join(export_status(plan, self.options.stages)))


def _repeat_job(name: str, request: Request, workdir: Workdir) -> None:
    """Run one job here and now, whether or not it is up to date."""
    prepared = plan_prepare(request, workdir.path, plan_origin(request))
    jobs = [*prepared.inputs, prepared]
    if all(job.name != name for job in jobs):
        if workdir.why_redo(prepared):
            raise InputError("stage 1 must run first: data/clean is missing or out of date.")
        jobs = Plan(request, workdir, prepared).jobs()
    by_name = {job.name: job for job in jobs}
    if name not in by_name:
        raise InputError(f"this experiment has no job {name}. {suggestion(name, by_name, cutoff=0)}")
    for needed in by_name[name].inputs:
        if reason := workdir.why_redo(needed):
            raise InputError(f"stage {needed.stage} must run first: {needed.name} is needed ({reason}).")
    with _alone_in(workdir), contextlib.chdir(workdir.path):
        Order.of(by_name[name]).carry_out()
