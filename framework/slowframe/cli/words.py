"""The command's words as Hydra's arguments: files become quoted `input=` and `output=` values."""

import os
import re
from collections.abc import Sequence
from difflib import get_close_matches

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override

from slowframe.bounds import PATH_KEYS
from slowframe.config.compose import CONFIG_ERRORS, FILE_ENDING, explain, quoted
from slowframe.errors import BadInput
from slowframe.jobs import TASKS

_TAKES_OUTPUT = ("interpolate", "template")
_SWITCHES = (
    "-m",
    "--multirun",
    "-r",
    "--run",
    "--resolve",
    "--hydra-help",
    "-sc",
    "--shell-completion",
)
_VALUED = (
    "-c",
    "--cfg",
    "-p",
    "--package",
    "-cp",
    "--config-path",
    "-cn",
    "--config-name",
    "-cd",
    "--config-dir",
)
_INFO = ("all", "config", "defaults", "defaults-tree", "plugins", "searchpath")
_SHAPED_LIKE_A_KEY = re.compile(r"(\+*|~)[A-Za-z_][\w./@]*=", re.ASCII)


def hydra_arguments(words: Sequence[str]) -> list[str]:
    """Overrides first and flags last, which is the order that Hydra's parser needs."""
    task = words[0] if words[0] in TASKS else None
    multirun = "-m" in words or "--multirun" in words
    batch = any(word.startswith("into=") and word != "into=null" for word in words)
    several_inputs = multirun or batch or task == "benchmark"
    flags, overrides, files = _sort(words[1:] if task else words, several_inputs)
    if task is None and files:
        close = get_close_matches(files[0], [*TASKS, "plugins", "dashboards"], 1)
        advice = f"did you mean {close[0]}?" if close else f"choose from {', '.join(TASKS)}."
        raise BadInput(f"There is no command {files[0]!r}; {advice}")
    if not multirun:
        overrides = [_with_quoted_path(override) for override in overrides]
    if batch:
        files, overrides = _as_batch(files, overrides)
        if not multirun and {"-c", "--cfg"}.isdisjoint(flags):
            flags.append("--multirun")
        multirun = True
    values = [quoted(file) for file in files]
    if multirun and values:
        named = ["input=" + ",".join(values)]
    elif task == "benchmark" and values:
        named = [f"input=[{','.join(values)}]"]
    else:
        keys = ("input", "output") if task in _TAKES_OUTPUT else ("input",)
        if len(files) > len(keys):
            raise BadInput(
                f"{files[len(keys)]!r} is one file too many; write options as key=value, "
                "and add into=FOLDER or --multirun for several inputs."
            )
        named = [f"{key}={value}" for key, value in zip(keys, values)]
    return [*([f"task={task}"] if task else []), *named, *overrides, *flags]


def _as_batch(files: list[str], overrides: list[str]) -> tuple[list[str], list[str]]:
    """The inputs, and the other overrides. A batch is a sweep over its inputs alone."""
    from slowframe.video.batch import batch_of  # the first of a command's slow imports

    kept, values = [], {}
    for word, parsed in zip(overrides, map(_parsed, overrides)):
        swept = list(parsed.sweep_iterator()) if parsed.is_discrete_sweep() else [parsed.value()]
        if parsed.key_or_group == "input":
            files = [*files, *(str(getattr(value, "text", value)) for value in swept)]
        elif parsed.is_sweep_override():
            raise BadInput(
                f"With into=, the results of {word} would have one name; give one value."
            )
        else:
            kept.append(word)
            values[parsed.key_or_group] = parsed.value()
    if "hydra.run.dir" in values and "hydra.sweep.dir" not in values:
        kept.append("hydra.sweep.dir=${hydra.run.dir}")
    codec = values.get("codec")
    return batch_of(files, None if codec is None else str(codec)), kept


def _parsed(word: str) -> Override:
    try:
        return OverridesParser.create().parse_overrides([word])[0]
    except CONFIG_ERRORS as error:
        raise explain(error, [word]) from error


def _sort(words: Sequence[str], several_inputs: bool) -> tuple[list[str], list[str], list[str]]:
    flags: list[str] = []
    overrides: list[str] = []
    files: list[str] = []
    waiting = list(words)
    while waiting:
        word = waiting.pop(0)
        if word in _VALUED or (word in ("-i", "--info") and waiting and waiting[0] in _INFO):
            flags += [word, *waiting[:1]]
            del waiting[:1]
        elif word in (*_SWITCHES, "-i", "--info") or word.partition("=")[0] in _VALUED:
            flags.append(word)
        elif word == "--":
            continue
        elif _is_file(word, may_be_input=several_inputs or not files):
            files.append(word)
        elif word.startswith("-"):
            raise BadInput(f"There is no flag {word}; write options as key=value, as in slow=4.")
        else:
            overrides.append(word)
    return flags, overrides, files


def _is_file(word: str, may_be_input: bool) -> bool:
    """A word shaped like a key is a key, unless it is footage that exists and INPUT is wanted."""
    like_footage, exists = bool(FILE_ENDING.search(word)), os.path.lexists(word)
    if _SHAPED_LIKE_A_KEY.match(word):
        return may_be_input and like_footage and exists
    return exists or like_footage or word == "-" or not word.startswith(("-", "~"))


def _with_quoted_path(override: str) -> str:
    key, _, value = override.partition("=")
    plain = key in PATH_KEYS and value not in ("", "null") and value[0] not in "'\"[$"
    return f"{key}={quoted(value)}" if plain else override
