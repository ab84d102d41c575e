"""A run: plan the jobs, check that the chosen stages have their inputs, and redo what is out of date."""

import contextlib
import time
from collections.abc import Iterable, Sequence

from wordfuse.errors import InputError, counted, suggestion
from wordfuse.experiment.job import Job
from wordfuse.experiment.layout import STAGES
from wordfuse.experiment.options import RunOptions
from wordfuse.experiment.output import remove_output
from wordfuse.experiment.plan import RESULTS, plan_stages
from wordfuse.experiment.plan_data import check_noises, plan_corpus
from wordfuse.experiment.request import Request, make_request
from wordfuse.experiment.runner import Runner
from wordfuse.experiment.workdir import Workdir
from wordfuse.experiment.worker import Order, use_one_thread
from wordfuse.textfiles import read_text

SHOWN_NOTES = 8


def run(options: RunOptions) -> None:
    if options.nj < 1:
        raise InputError(f"--nj {options.nj} is not possible: it must be 1 or more.")
    use_one_thread()
    workdir = Workdir(options.workdir)
    request = make_request(options, workdir)
    check_noises(request)
    if options.job:
        _repeat_job(options.job, request, workdir)
        return
    for change in request.changes:
        print(f"changed since the last run: {change}")
    selection = [f"--systems={' '.join(options.systems)}"] if options.systems else []
    lock = contextlib.nullcontext() if options.dry_run else workdir.locked()
    with lock, Runner(workdir, options.nj, selection) as runner:
        _Run(options, request, workdir, runner).go()


class _Run:
    def __init__(self, options: RunOptions, request: Request, workdir: Workdir, runner: Runner) -> None:
        self.options, self.request, self.workdir, self.runner = options, request, workdir, runner

    def go(self) -> None:
        stages, workdir = self.options.stages, self.workdir
        first = plan_corpus(self.request, workdir.path)
        if 1 in stages:
            pending = self._out_of_date(first)
            if pending and not self.options.dry_run:
                workdir.remember(self.request.memory)
            self._run_stage(1, first)
            if pending and self.options.dry_run:
                for stage in stages[1:]:
                    print(f"stage {stage}, {STAGES[stage]}: depends on what stage 1 finds")
                return
        self._require(first[-1:], given=[1] if 1 in stages else [])

        jobs = plan_stages(self.request, workdir, first[-1])
        self._require([needed for job in jobs if job.stage in stages for needed in job.inputs], given=stages)
        if not self.options.dry_run:
            workdir.remember(self.request.memory)
            self._drop_stale_results(jobs)
        for stage in stages:
            if stage > 1:
                self._run_stage(stage, [job for job in jobs if job.stage == stage])
        if not self.options.dry_run:
            self._sum_up(any(job.name == RESULTS and job.stage in stages for job in jobs))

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
            skipped = job.stage > min(self.options.stages, default=max(STAGES))
            raise InputError(
                f"stage {job.stage} ({STAGES[job.stage]}) must run first: {job.name} is needed "
                f"({self.workdir.why_redo(job)}).\nRepeat this command "
                + (f"without skipping stage {job.stage}." if skipped else f"with --stage {job.stage}.")
            )

    def _drop_stale_results(self, jobs: Sequence[Job]) -> None:
        """Results that no longer describe the experiment go now, since this run may not get as far as new ones."""
        if any(self.workdir.stamp(job) and job.name != RESULTS for job in self._out_of_date(jobs)):
            remove_output(self.workdir.path / RESULTS)

    def _run_stage(self, stage: int, jobs: Sequence[Job]) -> None:
        title, pending = f"stage {stage}, {STAGES[stage]}:", self._out_of_date(jobs)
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
        self.runner.run(pending)
        notes = list(dict.fromkeys(note for job in pending if (s := self.workdir.stamp(job)) for note in s.notes))
        for note in notes[:SHOWN_NOTES]:
            print(f"  {note}")
        if len(notes) > SHOWN_NOTES:
            print(f"  ... and {len(notes) - SHOWN_NOTES} more notes, in the logs and the report")
        print(f"  done in {time.monotonic() - started:.1f} s", flush=True)

    def _sum_up(self, reported: bool) -> None:
        work = self.workdir.path
        print()
        if reported:
            print(read_text(work / RESULTS / "summary.txt"))
            print(f"Report:   {work / RESULTS / 'RESULTS.md'}, with tables and figures beside it")
        places = {"Data": "data", "Features": "feats", "Models": "exp", "Logs": "log"}
        for label, folder in places.items():
            if (work / folder).is_dir():
                print(f"{label + ':':9} {work / folder}")


def _repeat_job(name: str, request: Request, workdir: Workdir) -> None:
    """Run one job here and now, whether or not it is up to date."""
    jobs = plan_corpus(request, workdir.path)
    if all(job.name != name for job in jobs):
        if workdir.why_redo(jobs[-1]):
            raise InputError("stage 1 must run first: data/clean is missing or out of date.")
        jobs = plan_stages(request, workdir, jobs[-1])
    by_name = {job.name: job for job in jobs}
    if name not in by_name:
        raise InputError(f"this experiment has no job {name}. {suggestion(name, by_name, cutoff=0)}")
    for needed in by_name[name].inputs:
        if reason := workdir.why_redo(needed):
            raise InputError(f"stage {needed.stage} must run first: {needed.name} is needed ({reason}).")
    with workdir.locked(), contextlib.chdir(workdir.path):
        Order.of(by_name[name]).carry_out()
