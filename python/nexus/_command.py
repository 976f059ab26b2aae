"""Finds the `nexus` executable, and asks it questions."""

from __future__ import annotations

import functools
import json
import os
import re
import shutil
import subprocess
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from ._errors import Error, warn

Json = dict[str, Any]
StrPath = str | os.PathLike[str]

_SCHEMA = 1
_FAILURE = 2


def executable() -> Path:
    """`$NEXUS_EXECUTABLE`, else the one installed with this package, else the one on `PATH`."""
    if chosen := os.environ.get("NEXUS_EXECUTABLE"):
        if not shutil.which(os.path.abspath(chosen)):
            raise Error(f"NEXUS_EXECUTABLE names {chosen}, which is not an executable")
        return Path(chosen).absolute()
    if found := _installed() or shutil.which("nexus"):
        return Path(found).absolute()
    raise Error("the nexus executable is not on PATH; install it, or set NEXUS_EXECUTABLE")


@functools.cache
def _installed() -> str | None:
    from importlib import metadata  # It is slow to import, and often not needed.

    packages = Path(__file__).parent.parent
    for distribution in metadata.distributions(name="nexus", path=[str(packages)]):
        recorded = [packages / file for file in distribution.files or () if file.name == "nexus"]
        # `pip install --target` moves the scripts after it has recorded them.
        for path in [packages / "bin/nexus", *recorded]:
            if shutil.which(path):
                return os.path.realpath(path)
    return None


def options(**values: object) -> list[str]:
    """Spells keywords as options, such that no value can pass for another option."""
    words = []
    for name, value in values.items():
        option = "--" + name.replace("_", "-")
        if value is True:
            words.append(option)
        elif isinstance(value, Iterable) and not isinstance(value, str):
            words += [f"{option}={item}" for item in value]
        elif value is not None and value is not False:
            words.append(f"{option}={value}")
    return words


def messages(stderr: str, kind: str) -> list[str]:
    """The first lines of the warnings or errors that nexus printed."""
    return re.findall(rf"nexus: {kind}: (.*)", stderr)


def cause(stderr: str) -> str:
    """What nexus gave as its reason to fail, without the advice about its command line."""
    reason = re.search(r"^(?:nexus: )?error: (.*?)(?:\n\n|\Z)", stderr, re.MULTILINE | re.DOTALL)
    return (reason[1] if reason else stderr).strip()


def call(command: str, flags: Sequence[str], *operands: StrPath) -> tuple[str, str, bool]:
    """Runs a command that reads an input. Gives its stdout, its stderr, and whether it failed."""
    done = subprocess.run(
        [executable(), command, "--color=never", *flags, "--", *operands],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
    )
    if not 0 <= done.returncode <= _FAILURE:
        raise Error(f"nexus {command} ended with status {done.returncode}: {done.stderr.strip()}")
    if done.returncode == _FAILURE and not done.stdout:
        raise Error(cause(done.stderr))
    return done.stdout, done.stderr, done.returncode == _FAILURE


def query(command: str, flags: Sequence[str], *operands: StrPath) -> Json:
    """The `--json` of a command. If only a part of the input is unreadable, that is a warning."""
    stdout, stderr, failed = call(command, ["--json", *flags], *operands)
    try:
        document: Json = json.loads(stdout)
    except ValueError:
        raise Error(f"{executable()} printed no JSON: {cause(stderr)}") from None
    if document.get("schema") != _SCHEMA:
        raise Error(f"{executable()} is of another version than this package")
    if failed and not document["kernels"] and "gate" not in document:
        raise Error(cause(stderr))
    for message in messages(stderr, "warning") + messages(stderr, "error"):
        warn(message)
    return document
