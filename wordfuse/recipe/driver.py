"""A run: plan the jobs, check that the chosen stages have their inputs, and redo what is out of date."""

import contextlib
import os
import shlex
import shutil
import subprocess
import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from wordfuse.errors import InputError, counted, some, suggestion
from wordfuse.jobs import Job
from wordfuse.jobs.disk import check_space
from wordfuse.jobs.ledger import Ledger
from wordfuse.jobs.output import remove_output
from wordfuse.jobs.runner import Runner
from wordfuse.jobs.sharding import stale_parts
from wordfuse.jobs.slurm import SlurmRunner, wait_for_survivors
from wordfuse.jobs.worker import Order
from wordfuse.plugins import blaming
from wordfuse.recipe.layout import ROOT, STAGES, Steps, shared_steps
from wordfuse.recipe.needs import check_needs
from wordfuse.recipe.options import RunOptions
from wordfuse.recipe.plan import RESULTS, Plan, stage_class
from wordfuse.recipe.prepared import PreparedCorpus
from wordfuse.recipe.request import Request, make_request
from wordfuse.recipe.stages import Preparing
from wordfuse.recipe.workdir import remember
from wordfuse.textfiles import read_text

SHOWN_NOTES = 12
TOO_LARGE = 'Make room, give another --workdir, or ask for fewer conditions, as with --set noise.snrs="20 10 0".'


def run(options: RunOptions) -> None:
    if options.nj is not None and options.nj < 1:
        raise InputError(f"--nj {options.nj} is not possible: it must be 1 or more.")
    if options.cmd == "slurm" and not options.dry_run and not shutil.which("sbatch"):
        raise InputError("--cmd slurm needs sbatch, which is not on PATH. Run this on the cluster's login node.")
    check_needs(request := make_request(options))
    this = _Run(options, request)
    with contextlib.ExitStack() as stack:
        for file in this.files.values():
            if file.parent != ROOT / "steps":
                stack.enter_context(blaming(file))
        if options.job:
            this.repeat(options.job)
        else:
            this.go()


class _Run:
    def __init__(self, options: RunOptions, request: Request) -> None:
        self.options, self.request, self.work = options, request, options.workdir
        steps = options.steps or Steps.listed(request.recipe, request.memory.steps or shared_steps())
        self.files = steps.files_with(options.step) if options.step else steps.files
        self.commands, self.ledger = steps.commands, Ledger(self.work)
        self.preparing = stage_class(self.files[1], Preparing)(request, self.work)
        self.origin = self.preparing.origin()
        self.runner = Runner(self.ledger, options.at_once, self._command)
        if options.cmd == "slurm":
            self.runner = SlurmRunner(self.ledger, options.at_once, self._command, request.experiment.slurm)

    def go(self) -> None:
        for change in self.request.changes:
            print(f"changed since the last run: {change}")
        for note in self.request.notes:
            print(note)
        with contextlib.nullcontext() if self.options.dry_run else self._alone(), self.runner:
            self._run_stages()

    def repeat(self, name: str) -> None:
        """Run one job here and now, whether or not it is up to date."""
        prepared = self.preparing.prepared(self.origin)
        jobs = [*prepared.inputs, prepared]
        if all(job.name != name for job in jobs):
            self._require([prepared], given=[])
            jobs = self._plan(prepared).jobs()
        by_name = {job.name: job for job in jobs}
        if name not in by_name:
            raise InputError(f"this experiment has no job {name}. {suggestion(name, by_name, cutoff=0)}")
        self._require(by_name[name].inputs, given=[])
        with self._alone(), contextlib.chdir(self.work):
            Order.of(by_name[name]).carry_out()

    def _run_stages(self) -> None:
        stages = self.options.stages
        if not (prepared := self._prepare()):
            for stage in stages[1:]:
                print(f"stage {stage}, {STAGES[stage]}: depends on what stage 1 finds")
            return
        plan, jobs = self._checked_plan(prepared, stages)
        if 2 in stages and self._fetched_talk(plan):
            plan, jobs = self._checked_plan(prepared, stages)
        for stage in stages:
            if stage > 1:
                self._run_stage(stage, [job for job in jobs if job.stage == stage])
            if self._run_commands(stage, [job for job in (prepared, *jobs) if job.stage <= stage]):
                # They may have made files that later stages read.
                plan, jobs = self._checked_plan(prepared, [later for later in stages if later > stage])
        if not self.options.dry_run:
            self._sum_up(plan, any(job.name == RESULTS and job.stage in stages for job in jobs))

    def _prepare(self) -> Job | None:
        """Stage 1, on which the plan of all others rests. None if this is a dry run, and stage 1 is out of date."""
        prepared = self.preparing.prepared(self.origin)
        if 1 not in self.options.stages:
            self._require([prepared], given=[])
            return prepared
        if pending := self.ledger.out_of_date([*prepared.inputs, prepared]):
            self._commit(outdated=True)
        if self.origin in pending:
            self._run_stage(1, prepared.inputs, "get the corpus")
            prepared = self.preparing.prepared(self.origin)
        self._run_stage(1, [prepared])
        return None if pending and self.options.dry_run else prepared

    def _fetched_talk(self, plan: Plan) -> bool:
        download = plan.mixing.talk_download() if any(map(plan.wants_talk, plan.methods)) else None
        if not download or not self.ledger.why_redo(download):
            return False
        try:
            self._run_stage(2, [download], "get other speech")
        except InputError as error:
            print(f"  {error}".replace("\n", "\n  "))
            return False
        return not self.options.dry_run

    def _plan(self, prepared: Job) -> Plan:
        experiment, folder = self.request.experiment, self.work / prepared.folder
        if (found := folder / "rate").is_file():
            experiment = experiment.changed("corpus", rate=int(read_text(found)))
        if (found := folder / "framing").is_file():
            experiment = experiment.changed("lips", framing=read_text(found).strip())
        corpus = PreparedCorpus(prepared, folder, experiment.jobs.shard)
        return Plan(replace(self.request, experiment=experiment), corpus, self.files)

    def _checked_plan(self, prepared: Job, stages: Sequence[int]) -> tuple[Plan, list[Job]]:
        jobs, ledger = (plan := self._plan(prepared)).jobs(), self.ledger
        chosen = [job for job in jobs if job.stage in stages]
        self._require([needed for job in chosen for needed in job.inputs], given=stages)
        if not self.options.dry_run:
            check_space(ledger, ledger.out_of_date(chosen), self.options.at_once, TOO_LARGE)
        self._commit(outdated=any(ledger.stamp(job) and job.name != RESULTS for job in ledger.out_of_date(jobs)))
        return plan, jobs

    def _require(self, inputs: Iterable[Job], given: Sequence[int]) -> None:
        """Refuse to start unless every input is up to date, or will be made by one of the `given` stages."""
        lacking: dict[Job, None] = {}
        waiting = list(inputs)
        while waiting:
            job = waiting.pop()
            if job not in lacking and job.stage not in given and self.ledger.why_redo(job):
                lacking[job] = None
                waiting += job.inputs
        if lacking:
            job = min(lacking, key=lambda job: (job.stage, job.name))
            if self.options.recipe is None:
                file = self.files[job.stage]
                remedy = f"Run {file.parent.name}/{file.name} with the same options."
            elif job.stage > min(self.options.stages, default=max(STAGES)):
                remedy = f"Repeat this command without skipping stage {job.stage}."
            else:
                remedy = f"Repeat this command with --stage {job.stage}."
            cause = f"{job.name} is needed ({self.ledger.why_redo(job)})"
            raise InputError(f"stage {job.stage} ({STAGES[job.stage]}) must run first: {cause}.\n{remedy}")

    def _commit(self, outdated: bool) -> None:
        """The run goes ahead. Results that it outdates go now, since it may not get as far as new ones."""
        if self.options.dry_run:
            return
        if outdated or self.request.changes:
            for note in remove_output(self.work / RESULTS):
                print(note)
        remember(self.work, self.request.memory)

    def _run_stage(self, stage: int, jobs: Sequence[Job], name: str | None = None) -> None:
        title, pending = f"stage {stage}, {name or STAGES[stage]}:", self.ledger.out_of_date(jobs)
        if not pending:
            print(title, "up to date" if jobs else "nothing to do", flush=True)
            return
        count = counted(len(jobs), "job") if len(pending) == len(jobs) else f"{len(pending)} of {len(jobs):,} jobs"
        if self.options.dry_run:
            print(title, "would run", count)
            for job in pending:
                print(f"  {job.name} ({self.ledger.why_redo(job)})")
            return
        print(title, count, flush=True)
        started = time.monotonic()
        for folder in (folder for job in pending for folder in stale_parts(job, self.work)):
            remove_output(folder)
        for online in True, False:  # so that a run which cannot download stops before any work
            if jobs := [job for job in pending if job.task.online == online]:
                self.runner.run(jobs)
        notes = list(dict.fromkeys(note for job in pending if (s := self.ledger.stamp(job)) for note in s.notes))
        for note in notes[:SHOWN_NOTES]:
            print(f"  {note}")
        if len(notes) > SHOWN_NOTES:
            print(f"  ... and {len(notes) - SHOWN_NOTES} more notes, in the logs and the report")
        print(f"  done in {time.monotonic() - started:.1f} s", flush=True)

    def _run_commands(self, stage: int, made: Sequence[Job]) -> bool:
        """The recipe's own, after that stage. Returns whether any ran."""
        for command in self.commands.get(stage, ()):
            print(f"after stage {stage}: {'would run ' if self.options.dry_run else ''}{command}", flush=True)
            if self.options.dry_run:
                continue
            with self.ledger.watching(made) as changed:
                shell, environment = ["bash", "-eo", "pipefail", "-c"], os.environ | {"workdir": str(self.work)}
                code = subprocess.call([*shell, command], cwd=self.request.recipe, env=environment)
            if changed:
                raise InputError(
                    f"`{command}` changed {some(changed)}, which later stages would not notice, so the next run makes "
                    "that again. Let it write to a folder of its own, or change a copy of the step in local/."
                )
            if code:
                raise InputError(f"`{command}` failed with exit code {code}. Mend it, and rerun with --stage {stage}.")
        return stage in self.commands and not self.options.dry_run

    def _sum_up(self, plan: Plan, reported: bool) -> None:
        print()
        if reported:
            print(read_text(self.work / RESULTS / "summary.txt"))
            print(f"Report:   {self.work / RESULTS / 'report.html'}, with RESULTS.md, tables and figures beside it")
        for label, folder in {"Data": "data", "Features": "feats", "Models": "exp", "Logs": "log"}.items():
            if (self.work / folder).is_dir():
                print(f"{label + ':':9} {self.work / folder}")
        print("Export:  ", "\n          ".join(plan.exporting.status(self.ledger, self.options.stages)))

    def _command(self, job: Job) -> str:
        """It repeats the job."""
        chosen = {"--systems": self.options.systems, "--only-folds": self.options.only_folds}
        selection = [f"{option}={' '.join(names)}" for option, names in chosen.items() if names]
        script = [sys.executable, str(self.files[job.stage]), "--workdir", str(self.work)]
        return shlex.join([*script, *selection, "--job", job.name])

    @contextlib.contextmanager
    def _alone(self) -> Iterator[None]:
        with self.ledger.locked():
            wait_for_survivors(self.work)
            yield
