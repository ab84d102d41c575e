"""What the steps share: an experiment's settings, systems and conditions, its plan, and the driver."""

from wordfuse.commandline import use_one_thread

use_one_thread()  # before anything here loads NumPy
