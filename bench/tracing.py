"""What tracing costs, on the real runtimes over the simulated driver."""

import json
import shlex
import shutil
import statistics
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

from bench.harness import ROOT, Bench, Command, Row, check, output

PROGRAMS = ROOT / "crates/nexus-cli/tests/tracing/programs"
MOCK_RUNTIME = ROOT / "crates/nexus-agent/tests/mock/program.c"
MANY = 10_000_000


def rows(bench: Bench) -> Iterator[Row]:
    rig = Rig(bench)
    yield from launch_loop(rig)
    yield from repeat_dispatch(rig)
    yield from libraries(rig)
    yield from many_dispatches(rig)


class Rig:
    """The programs, and the environments that run them with and without a tool."""

    def __init__(self, bench: Bench) -> None:
        self.bench = bench
        self.folder = bench.folder("tracing")
        self.result = self.folder / "out.json"
        self.capture = self.folder / "out.nexus"
        self.options: Command = ["--simulate", "gfx90a", "-o", self.result]
        exports = shlex.split(output([bench.nexus, "env", *self.options]))[1::2]
        self.traced = dict(export.split("=", 1) for export in exports)
        self.untraced = {name: self.traced[name] for name in ("LD_PRELOAD", "NEXUS_SIM")}
        app = self.hipcc("app.o", PROGRAMS / "app.hip", "-c")
        newer = bench.cache / "rocm63/runtime/lib"
        against_newer = [f"-L{newer}", f"-Wl,-rpath,{newer}", "-Wl,--allow-shlib-undefined"]
        self.apps = {
            "5.2": self.build("app52", "c++", app, "-lamdhip64"),
            "6.3": self.build("app63", "c++", app, *against_newer, "-lamdhip64"),
        }

    def build(self, name: str, *command: str | Path) -> Path:
        output([*command, "-o", self.folder / name])
        return self.folder / name

    def hipcc(self, name: str, *arguments: str | Path) -> Path:
        flags = ["-std=c++17", "-O2", "-g", "--offload-arch=gfx90a"]
        return self.build(name, "/usr/bin/hipcc", *flags, *arguments)

    def kernels(self) -> list[dict[str, Any]]:
        return list(json.loads(self.result.read_text())["kernels"].values())

    def dispatches(self) -> int:
        return sum(k["dispatches"] for k in self.kernels() if k["symbol"] == "plain_c")

    def printed_number(self, command: Command, env: Mapping[str, str]) -> float:
        self.bench.measure(command, runs=1, env=env, stdout=self.folder / "stdout")
        return float((self.folder / "stdout").read_text())


def in_turns(rounds: int, *measures: Callable[[], float]) -> list[float]:
    """The median of each measure. They take turns, so that a busy moment hits them alike."""
    table = [[measure() for measure in measures] for _ in range(rounds)]
    return [statistics.median(column) for column in zip(*table, strict=True)]


def launch_loop(rig: Rig) -> Iterator[Row]:
    launches, rounds = 100_000, 61
    counter = rig.build("counter.so", "cc", "-O2", "-shared", "-fPIC", PROGRAMS / "counter.c")
    counting = {**rig.untraced, "HSA_TOOLS_LIB": str(counter)}
    timing = {**rig.traced, "NEXUS_TIMING": "1"}

    for release, app in rig.apps.items():
        command: Command = [app, "rate", str(launches)]
        tools = {
            f"Launch loop, ROCm {release}": rig.traced,
            "The same with --timing": timing,
            "The same untraced": rig.untraced,
            "The counting tool against itself, which shows the noise": counting,
        }
        for work, env in tools.items():
            # The machine's speed drifts by more than the difference, so each run has its own peer.
            pairs = []
            for turn in range(rounds):
                step = 1 if turn % 2 else -1
                rates = [rig.printed_number(command, each) for each in (env, counting)[::step]]
                pairs.append(rates[::step])
            ours, theirs = (statistics.median(column) for column in zip(*pairs, strict=True))
            ratio = statistics.median(ours / theirs for ours, theirs in pairs)
            cells = (work, f"{ours:,.0f}/s", f"counting tool: {theirs:,.0f}/s", f"{ratio:.2f}×")
            if env is rig.traced:
                check(rig.dispatches() == launches + 1000, "the launch loop's count")
                yield Row(*cells, "0.9×", ratio >= 0.9)
            else:
                yield Row(*cells, "")


def repeat_dispatch(rig: Rig) -> Iterator[Row]:
    """The agent alone, in a mock runtime that aborts on an allocation or a system call."""
    mock = rig.build("mock", "cc", "-O2", "-w", "-rdynamic", "-pthread", MOCK_RUNTIME)
    command: Command = [mock, rig.bench.release / "libnexus.so", "3/64", "2/1016", "2/744"]
    env = {"NEXUS_OUTPUT_FILE": str(rig.result), "NEXUS_EXECUTABLE": "/bin/true"}
    output([*command, "hot_path"], env)
    cost = rig.bench.measure([*command, "many", str(MANY)], env=env)
    ours = f"{cost.cpu_seconds / MANY * 1e9:.0f} ns"
    yield Row(
        "A repeat dispatch: allocations, shared locks, system calls", ours, "", "0", "0", True
    )
    grown = rig.printed_number([*command, "many", str(MANY)], env) / 1000
    work = "The agent's memory, from 100,000 to 10 million dispatches"
    yield Row(work, f"{grown:+.1f} MB", "", f"{grown:+.1f} MB", "constant", grown < 1)


def libraries(rig: Rig) -> Iterator[Row]:
    program = rig.hipcc("libraries", PROGRAMS / "libraries.hip", "-lrocrand", "-lrocsparse")
    launcher: Command = [rig.bench.nexus, "run", *rig.options, "--"]

    def seconds(command: Command, env: Mapping[str, str]) -> Callable[[], float]:
        return lambda: rig.bench.measure(command, runs=1, env=env).seconds

    untraced, launched, direct = in_turns(
        11,
        seconds([program], rig.untraced),
        seconds([*launcher, program], {}),
        seconds([program], rig.traced),
    )
    kernels = rig.kernels()
    check(all(kernel["assembly"] for kernel in kernels), "every library kernel has assembly")
    check(any("csrmv" in kernel["symbol"] and kernel["lines"] for kernel in kernels), "lines")
    for work, ours in (("with `nexus run`", launched), ("with no launcher", direct)):
        ratio = ours / untraced
        work = f"rocRAND and rocSPARSE {work}, result included"
        peer = f"untraced: {untraced:.3g} s"
        yield Row(work, f"{ours:.3g} s", peer, f"{ratio:.2f}×", "2×", ratio <= 2)

    # The analyser is nobody's child, so these peaks are the program's own.
    before = rig.bench.measure([program], env=rig.untraced).megabytes
    after = rig.bench.measure([program], env=rig.traced).megabytes
    more = after - before
    peer = f"untraced: {before:.0f} MB"
    yield Row(
        "Memory in that program", f"{after:.0f} MB", peer, f"{more:+.1f} MB", "20 MB", more <= 20
    )


def many_dispatches(rig: Rig) -> Iterator[Row]:
    loop: Command = [rig.apps["6.3"], "loop", str(MANY)]
    rig.bench.measure(loop, runs=1, env=rig.traced)
    check(rig.dispatches() == MANY, "ten million dispatches")

    def count_again() -> float:
        next(rig.capture.glob("run-*/processes.index")).unlink()
        return rig.bench.measure([rig.bench.nexus, "summary", rig.capture], runs=1).seconds

    (seconds,) = in_turns(5, count_again)
    yield Row(
        "Summary and result of 10 million dispatches",
        f"{seconds:.2g} s",
        "",
        f"{seconds:.2g} s",
        "2 s",
        seconds <= 2,
    )
    for form in ("csv", "perfetto"):
        cost = rig.bench.measure([rig.bench.nexus, "export", rig.capture, "--format", form], runs=1)
        yield Row(f"Their export as {form}", f"{cost}, {cost.megabytes:.0f} MB", "", "")
    shutil.rmtree(rig.capture)
