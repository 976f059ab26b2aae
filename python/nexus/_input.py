"""A capture, a file with GPU code, or a folder of such files."""

from __future__ import annotations

import dataclasses
import os
import stat
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path

from . import _records
from ._command import Json, StrPath, options, query
from ._errors import Error
from ._kernel import CompiledKernel
from ._listing import listing

_MOST_CANDIDATES = 10


class Input:
    """The kernels of a capture, of any file with GPU code, or of a folder of such files.

    Nothing is read until it is asked for.

    Args:
        target: Only code that could run on this target, such as "gfx90a" or "gfx942:xnack-".
        filter: Only kernels whose name or symbol matches this regular expression.
        ranks: Of a capture, only the launches of these ranks.
        search_prefix: Folders to search for sources. A trailing `*` searches below one.
        source_map: Where the sources that were compiled under each key now lie.
        allow_stale: Whether to give a file's text even if it has changed since it was compiled.
    """

    def __init__(
        self,
        path: StrPath,
        *,
        target: str | None = None,
        filter: str | None = None,
        ranks: Sequence[int] = (),
        search_prefix: StrPath | Sequence[StrPath] = (),
        source_map: Mapping[str, StrPath] | None = None,
        allow_stale: bool = False,
    ) -> None:
        self.path = Path(path).absolute()
        self._opened = _version(self.path)
        self._target = target
        self._selection = options(filter=filter, rank=ranks)
        if isinstance(search_prefix, str | os.PathLike):
            search_prefix = os.fspath(search_prefix).split(":")
        moved = (source_map or {}).items()
        self._sources = options(
            search_prefix=[os.path.abspath(folder) for folder in search_prefix if folder],
            source_map=[f"{old}={os.path.abspath(new)}" for old, new in moved],
            allow_stale=allow_stale,
        )
        self._known: dict[tuple[str, str], CompiledKernel] = {}
        self._long: dict[tuple[str, str], Json] = {}
        self._keep_alive: object = None

    def __repr__(self) -> str:
        return f"<Input {str(self.path)!r}>"

    @cached_property
    def kernels(self) -> list[CompiledKernel]:
        """Every kernel of a file; of a capture those that ran, the busiest first."""
        return self._kernels(self._listed)

    @property
    def targets(self) -> list[str]:
        """The targets that the kernels are compiled for."""
        return sorted({kernel.target for kernel in self})

    @property
    def capture(self) -> Json | None:
        """What is known of the run, such as `simulated` and `processes`; `None` for a file."""
        return self._listed.get("capture")

    def find(self, name: str) -> list[CompiledKernel]:
        """The kernels that `name` fits best: as a symbol, a full name, or a part of either."""
        return self._kernels(self._query("ls", [], name))

    def __getitem__(self, name: str) -> CompiledKernel:
        """The one kernel that `find` gives. None, or several, are a `KeyError`."""
        match self.find(name):
            case [kernel]:
                return kernel
            case []:
                raise KeyError(name)
            case several:
                some = ", ".join(map(repr, several[:_MOST_CANDIDATES]))
                raise KeyError(f"{name} matches {len(several)} kernels, so use find(): {some}")

    def __contains__(self, name: object) -> bool:
        return bool(self.find(name)) if isinstance(name, str) else name in self.kernels

    def __iter__(self) -> Iterator[CompiledKernel]:
        return iter(self.kernels)

    def __len__(self) -> int:
        return len(self.kernels)

    def records(self) -> list[Json]:
        """One flat row for each kernel, with its resources, for `pandas.DataFrame`."""
        columns = ["name", "symbol", "target", "object", "size", "dispatches", "gpu_time_ns"]
        columns += [field.name for field in dataclasses.fields(_records.Resources)]
        return [{name: row.get(name) for name in columns} for row in self._read_long([])]

    def grep(self, pattern: str) -> list[Json]:
        """One flat row for each instruction that matches a regular expression, in any kernel."""
        found = self._query("grep", [], before=[pattern])["kernels"]
        return [row for record in found for row in listing(record).records()]

    def findings(self) -> list[Json]:
        """One flat row for each finding in any kernel."""
        return [
            _records.identity(record)
            | {name: found[name] for name in ("kind", "message", "hint", "weight")}
            | _records.place(_records.location(found))
            for record in self._query("explain", ["--all"])["kernels"]
            for found in record["findings"]
        ]

    @cached_property
    def _listed(self) -> Json:
        return self._query("ls", [])

    def _kernels(self, document: Json) -> list[CompiledKernel]:
        """Each kernel is one object however it was found, so that nothing is read twice."""
        return [
            self._known.setdefault(_key(record), CompiledKernel(self, record))
            for record in document["kernels"]
        ]

    def _long_record(self, kernel: CompiledKernel) -> Json:
        key = kernel.object, kernel.symbol
        if key not in self._long:
            # Its neighbours' metadata is in the same note.
            self._read_long(options(object=kernel.object))
        if key not in self._long:
            raise Error(f"{kernel.name} is no longer in {self.path}; open it again")
        return self._long[key]

    def _read_long(self, flags: list[str]) -> list[Json]:
        found: list[Json] = self._query("ls", ["--long", *flags])["kernels"]
        self._long.update((_key(record), record) for record in found)
        return found

    def _query(
        self, command: str, flags: list[str], *after: str, before: Sequence[str] = ()
    ) -> Json:
        self._check_unchanged()
        flags = [*flags, *options(target=self._target), *self._selection]
        sources = [] if command == "ls" else self._sources
        return query(command, [*flags, *sources], *before, self.path, *after)

    def _check_unchanged(self) -> None:
        if _version(self.path) != self._opened:
            raise Error(f"{self.path} has changed since it was opened; open it again")


open = Input


def _key(record: Json) -> tuple[str, str]:
    return record["object"], record["symbol"]


def _version(path: Path) -> tuple[int, int, int] | None:
    """Tells a file from its rebuild, so that parts of both never make one answer."""
    found = path.stat()
    return None if stat.S_ISDIR(found.st_mode) else (found.st_ino, found.st_size, found.st_mtime_ns)
