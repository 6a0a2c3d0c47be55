"""The command's entry point: the only code that exits."""

import gc
import io
import os
import signal
import sys
from collections.abc import Sequence
from importlib import metadata, resources
from importlib.util import find_spec

from slowframe.errors import INTERRUPTED, BadInput, SlowframeError
from slowframe.registry import KINDS, registry
from slowframe.reporting.text import printable, text_table


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    # Torch's threads spin while they wait for one another, which on a busy machine is all they do.
    os.environ.setdefault("GOMP_SPINCOUNT", "5000")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    # Collecting among the million objects of torch and Lightning costs seconds, at both ends.
    gc.set_threshold(50_000)
    status = run_command(sys.argv[1:])
    gc.freeze()
    sys.exit(status)


def run_command(words: Sequence[str]) -> int:
    """Do what the words ask, and return the exit status."""
    try:
        if not words or {"-h", "--help"} & set(words) or words[0] == "help":
            print(resources.files("slowframe.cli").joinpath("help.txt").read_text("utf-8"), end="")
        elif words[0] == "--version":
            print("slowframe", metadata.version("slowframe"))
        elif words[0] == "plugins":
            _list_plugins()
        elif words[0] == "dashboards":
            from slowframe.reporting.dashboards import save_dashboards

            print(*save_dashboards(words[1:]), sep="\n")
        else:
            from slowframe.cli.launch import launch

            return launch(words)
    except SlowframeError as error:
        print(printable(f"slowframe: {error}"), file=sys.stderr)
        return error.status
    except KeyboardInterrupt:
        print("slowframe: Stopped. If it had an OUTPUT, the same command goes on.", file=sys.stderr)
        return INTERRUPTED
    return 0


def _list_plugins() -> None:
    found = registry()
    entries = sorted(found.entries, key=lambda pair: (KINDS.index(pair[0].kind), pair[0].name))
    print(text_table([{"kind": e.kind, "name": e.name, "package": p} for e, p in entries]))
    missing = [
        f"The {entry.kind} {entry.name!r} of {package} is broken: {entry.target} is missing."
        for entry, package in entries
        if not _module_exists(entry.target.partition(":")[0])
    ]
    for problem in found.problems + missing:
        print(printable(problem), file=sys.stderr)
    duplicates = []
    for kind, name in dict.fromkeys((entry.kind, entry.name) for entry, _ in entries):
        try:
            found.find(kind, name)
        except BadInput as error:
            duplicates.append(str(error))
    if duplicates:
        raise BadInput(" ".join(duplicates))


def _module_exists(name: str) -> bool:
    try:
        return find_spec(name) is not None
    except Exception:  # importing a parent package runs its code
        return False
