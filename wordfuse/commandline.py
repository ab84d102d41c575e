"""What all commands share: how options are read, and how a failure ends."""

import argparse
import atexit
import ctypes
import gc
import os
import sys
from collections.abc import Callable, Iterable
from typing import Any, NoReturn

from wordfuse.errors import InputError, describe, suggestion


class Parser(argparse.ArgumentParser):
    """`-` and `_` are the same in an option's name, and an unknown option gets the nearest known one."""

    def __init__(self, **keywords: Any) -> None:
        super().__init__(allow_abbrev=False, formatter_class=argparse.RawDescriptionHelpFormatter, **keywords)

    def parse_known_args(self, args: Iterable[str] | None = None, namespace: Any = None) -> Any:
        arguments = list(sys.argv[1:] if args is None else args)
        for index, argument in enumerate(arguments):
            if argument == "--":
                break
            name, equals, value = argument.partition("=")
            if name.startswith("--") and not self._subparsers:
                name = name.replace("_", "-")
                if name not in self._option_string_actions:
                    self.error(f"there is no option {name}. {suggestion(name, self._option_string_actions)}")
                arguments[index] = name + equals + value
        return super().parse_known_args(arguments, namespace)

    def error(self, message: str) -> NoReturn:
        usage = self.format_usage() if "required" in message else ""
        self.exit(2, f"{usage}{self.prog}: {message}\nSee {self.prog} --help.\n")


def use_one_thread() -> None:
    """Before the numerical libraries load. Jobs then keep to a core each, and round alike for any --nj."""
    for prefix in ("OMP", "OPENBLAS", "MKL", "BLIS", "NUMEXPR"):
        os.environ[f"{prefix}_NUM_THREADS"] = "1"
    os.environ["VECLIB_MAXIMUM_THREADS"] = os.environ["OPENCV_FOR_THREADS_NUM"] = "1"
    os.environ.pop("MKL_DOMAIN_NUM_THREADS", None)  # it would overrule MKL_NUM_THREADS
    # Importing pomegranate starts Numba's threads, which sets OpenMP's count, and so torch's, to Numba's.
    if "numba" not in sys.modules:  # it raises if the variable changes under its running threads
        os.environ["NUMBA_NUM_THREADS"] = "1"


def keep_freed_memory() -> None:
    """glibc gives each utterance's arrays back to the system and faults them in again, which can cost a third.

    Python also looks for cycles less often, and not at all on leaving: our many small objects have none.
    """
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        trim_threshold, mmap_threshold = -1, -3
        mallopt(trim_threshold, 128 << 20)
        mallopt(mmap_threshold, 32 << 20)


def run_command(main: Callable[[], object]) -> None:
    """Errors that the user can act on end the command with their message."""
    try:
        main()
        sys.stdout.flush()
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(141)
    except (InputError, OSError) as error:
        sys.stdout.flush()
        sys.exit(f"error: {describe(error)}")
    except KeyboardInterrupt:
        print("\ninterrupted", file=sys.stderr)
        sys.exit(130)
