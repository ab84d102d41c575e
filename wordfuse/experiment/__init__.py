"""An experiment: its YAML file, its work directory, and the jobs of each stage."""

from wordfuse.commandline import keep_freed_memory, use_one_thread

use_one_thread()  # here, since this package's modules load NumPy
keep_freed_memory()
