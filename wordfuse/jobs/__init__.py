"""Jobs, their stamps, and the workers that run them here or on Slurm. Nothing in this package knows of speech."""

from wordfuse.commandline import keep_freed_memory, use_one_thread
from wordfuse.jobs.job import Job
from wordfuse.jobs.output import Output
from wordfuse.jobs.task import Sharded, Task, Unstamped

__all__ = ["Job", "Output", "Sharded", "Task", "Unstamped"]

use_one_thread()  # here, since every worker passes this way before it loads NumPy
keep_freed_memory()
