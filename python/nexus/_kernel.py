"""A kernel of an input. Each part is read on first use, and once."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from . import _records
from ._command import Json, options
from ._errors import Error
from ._listing import Listing, listing
from ._records import Argument, Block, Finding, Loop, Resources, Shape, build

if TYPE_CHECKING:
    from ._input import Input


class CompiledKernel:
    """One kernel's code for one target. `object` and `symbol` identify it; a name may repeat."""

    def __init__(self, within: Input, record: Json) -> None:
        self._input = within
        self._record = record
        self.name: str = record["name"]
        self.symbol: str = record["symbol"]
        self.target: str = record["target"]
        self.object: str = record["object"]
        self.address: int = record["address"]
        self.size: int = record["size"]
        self.dispatches: int | None = record.get("dispatches")
        """How often it was launched; `None` outside a capture."""
        self.gpu_time_ns: int | None = record.get("gpu_time_ns")
        self.shapes: list[Shape] = [_records.shape(shape) for shape in record.get("shapes", ())]
        """How it was launched, the most frequent way first."""

    def __repr__(self) -> str:
        return f"<CompiledKernel {self.name!r} for {self.target}>"

    @cached_property
    def resources(self) -> Resources | None:
        """Its registers, memory and occupancy. Code without metadata has none."""
        return _records.resources(self._input._long_record(self))

    @cached_property
    def instructions(self) -> Listing:
        """Its own instructions, in address order."""
        return self._whole[: sum(found.function is None for found in self._whole)]

    def listing(
        self, line: str | int | Sequence[str | int] | None = None, match: str | None = None
    ) -> Listing:
        """Its instructions and those of the functions that it calls, or some of them.

        Args:
            line: Only those that these lines made, or that were inlined at them. Each is
                "FILE:N" or "FILE:N-M", where FILE is the end of a path, or a number in any of the
                user's files.
            match: Only those whose text matches this regular expression, in Rust's syntax.
        """
        if line is None and match is None:
            return self._whole
        found = self._ask("show", options(line=line, match=match))
        return listing(found[0] if found else self._record | _NO_CODE)

    @cached_property
    def meta(self) -> Json:
        """Its record in `nexus meta --json`: the metadata, the descriptor and the definition."""
        return self._one("meta")

    @cached_property
    def arguments(self) -> list[Argument]:
        """Its arguments in order, the runtime's hidden ones last."""
        found = self.meta["arguments"]
        return [build(Argument, each, fields=_records.fields(each)) for each in found]

    @cached_property
    def explanation(self) -> Json:
        """Its record in `nexus explain --json`, with the mix and the live registers."""
        return self._one("explain")

    @cached_property
    def findings(self) -> list[Finding]:
        """What deserves a look, the weightiest first."""
        return [_records.finding(found) for found in self.explanation["findings"]]

    @cached_property
    def blocks(self) -> list[Block]:
        """The basic blocks of `instructions`, in address order. The first is the entry."""
        return _records.blocks(self.explanation)

    @cached_property
    def loops(self) -> list[Loop]:
        """The loops of `instructions`, each before those inside it."""
        found = self.explanation["loops"]
        return [build(Loop, each, location=_records.location(each)) for each in found]

    @cached_property
    def _whole(self) -> Listing:
        return listing(self._one("show"))

    def _one(self, command: str) -> Json:
        if found := self._ask(command, []):
            return found[0]
        raise Error(f"{self.name} is no longer in {self._input.path}; open it again")

    def _ask(self, command: str, flags: list[str]) -> list[Json]:
        flags = [*flags, *options(object=self.object, all=True)]
        found = self._input._query(command, flags, self.symbol)["kernels"]
        return [record for record in found if record["symbol"] == self.symbol]


_NO_CODE: Json = {"instructions": [], "functions": [], "sources": []}
