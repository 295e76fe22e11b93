"""The `pitwi` command. It imports a command's module only to run it, so that help is quick."""

import atexit
import gc
import io
import os
import sys
from importlib import import_module

from pitwi.errors import PitwiError

COMMANDS = {
    "solve": ("solve", "plan from a picture"),
    "check": ("check", "name the first wrong step of a plan, and repair it"),
    "play": ("play", "play one episode of an environment, step by step"),
    "legend": ("legend", "cut a picture's sprites out, to start a domain file"),
    "run": ("run.command", "run a method on generated worlds, once or as a sweep (-m)"),
    "cosplan": ("cosplan.command", "run the CoSPlan benchmark, once or as a sweep (-m)"),
    "report": ("report.command", "turn a run or a sweep into one HTML page"),
    "reproduce": ("reproduce.command", "write the paper's tables and figures, with our methods added"),
}
INTERRUPTED = 130  # what shells report for Ctrl-C
GC_THRESHOLD = 50_000  # allocations between collections; at Python's 700, collecting takes a tenth of a short command


def main(argv: list[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):  # A name that the terminal's encoding lacks is printed as escapes.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        status = _dispatch(sys.argv[1:] if argv is None else argv)
        sys.stdout.flush()
    except BrokenPipeError:  # as after `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except (PitwiError, OSError) as error:
        print(f"pitwi: {one_line(error)}", file=sys.stderr)
        return 1
    except KeyboardInterrupt as interrupt:
        print("; ".join(["pitwi: interrupted", *getattr(interrupt, "__notes__", [])]), file=sys.stderr)
        return INTERRUPTED
    return status


def run() -> int:
    """`main` as a process of its own, set up for a quick start and end."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # Our matrices are small, and idle threads spin.
    gc.set_threshold(GC_THRESHOLD)
    atexit.register(gc.freeze)  # spares the last collection
    return main()


def one_line(error: BaseException) -> str:
    """An error with its notes. Only a fault of the program is called by its class."""
    text = str(error) if isinstance(error, PitwiError) else f"{type(error).__name__}: {error}"
    if isinstance(error, OSError) and error.strerror:
        text = f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    return " ".join("; ".join([text, *getattr(error, "__notes__", [])]).split())


def _dispatch(argv: list[str]) -> int:
    name = argv[0] if argv else "--help"
    if name in COMMANDS:
        return import_module(f"pitwi.experiments.{COMMANDS[name][0]}").main(argv[1:])
    if name in ("-h", "--help", "help"):
        print("usage: pitwi COMMAND ...\n\nPlan from pictures, one cell at a time.\n\ncommands:")
        print(*(f"  {command:<11}{purpose}" for command, (_, purpose) in COMMANDS.items()), sep="\n")
        print("\n`pitwi COMMAND --help` says more, and `pitwi --version` gives the version.")
    elif name == "--version":
        from importlib.metadata import version

        print(f"pitwi {version('pitwi')}")
    else:
        from pitwi.settings import suggest

        raise PitwiError(f"unknown command {name!r}; {suggest(name, list(COMMANDS))}")
    return 0


if __name__ == "__main__":
    sys.exit(run())
