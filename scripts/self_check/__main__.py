"""Traces a known workload on this machine's GPU, and prints a report to send to the project.

The report names no host and no user, but its paths may. It needs only Python's standard library.
"""

import argparse
import json
import platform
import resource
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
PATIENCE_SECONDS = 300

# Whether a check held (None if it only reports), and what it found.
Outcome = tuple[bool | None, str]


class SelfCheck:
    def __init__(self, nexus: Path, folder: Path, simulate: str | None) -> None:
        self.nexus, self.folder = nexus, folder
        self.simulated = simulate is not None
        self.options = ["--simulate", simulate] if simulate else []
        self.program = folder / "workload"

    def run(self, *command: str | Path, status: int = 0) -> str:
        done = subprocess.run(
            command, cwd=self.folder, capture_output=True, text=True, timeout=PATIENCE_SECONDS
        )
        if done.returncode != status:
            words = shlex.join(map(str, command))
            raise RuntimeError(f"`{words}` ended with {done.returncode}: {done.stderr[-2000:]}")
        return done.stdout

    def ask(self, *arguments: str) -> Any:
        return json.loads(self.run(self.nexus, *arguments, "--json"))

    def trace(self, name: str, *flags: str, abort: bool = False) -> Any:
        """What the workload says of itself under `nexus run`."""
        launcher = ["run", "-o", f"{name}.json", *self.options, *flags, "--"]
        arguments, status = (["abort"], 134) if abort else ([], 0)
        return json.loads(self.run(self.nexus, *launcher, self.program, *arguments, status=status))

    def with_variables(self, name: str, then: str = "") -> Any:
        """What it says of itself with the variables of `nexus env`."""
        exports = self.run(self.nexus, "env", "-o", f"{name}.json", *self.options)
        return json.loads(self.run("sh", "-c", f"{exports}\n{then}\nexec ./workload"))

    def agrees(self, name: str, said: Any) -> Outcome:
        result = json.loads((self.folder / f"{name}.json").read_text())
        counts = {kernel["symbol"]: kernel["dispatches"] for kernel in result["kernels"].values()}
        seen = {symbol: counts.get(symbol) for symbol in said["launched"]}
        holds = seen == said["launched"] and not result.get("incomplete") and self.is_right(said)
        sums = "not run" if self.simulated else "right" if said["right"] else "WRONG"
        return holds, " ".join([f"{seen}; GPU results {sums}", *result.get("warnings", [])])

    def is_right(self, said: Any) -> bool:
        return bool(self.simulated or said["right"])

    def untraced(self) -> Outcome:
        self.baseline = self.with_variables("unused", then="unset HSA_TOOLS_LIB")
        return self.is_right(self.baseline), f"launched {self.baseline['launched']}"

    def launcher(self) -> Outcome:
        self.traced = self.trace("plain")
        return self.agrees("plain", self.traced)

    def no_launcher(self) -> Outcome:
        return self.agrees("variables", self.with_variables("variables"))

    def crash(self) -> Outcome:
        return self.agrees("aborted", self.trace("aborted", abort=True))

    def source(self) -> Outcome:
        [kernel] = self.ask("show", "plain.nexus", "busy")["kernels"]
        own = kernel["sources"][0]
        has_loop = any("value * 0.999f" in line for line in own["lines"].values())
        decoded = not any(i["text"].startswith(".") for i in kernel["instructions"])
        found = f"{len(kernel['instructions'])} {kernel['target']} instructions, {own['status']}"
        return own["status"] == "verified" and has_loop and decoded, found

    def timing(self) -> Outcome:
        said = self.trace("timed", "--timing")
        [kernel] = self.ask("ls", "timed.nexus", "busy")["kernels"]
        ours, theirs = kernel["gpu_time_ns"] / 1e6, said["busy_ms"]
        close = self.simulated or abs(ours - theirs) <= 0.1 * theirs
        return close and self.agrees("timed", said)[0], f"{ours:.2f} ms; HIP's events {theirs:.2f}"

    def occupancy(self) -> Outcome:
        [kernel] = self.ask("explain", "plain.nexus", "busy")["kernels"]
        ours = [shape["resident_workgroups"] for shape in kernel["occupancies"]]
        return None, f"resident workgroups {ours}; HIP says {self.traced['resident_workgroups']}"

    def overhead(self) -> Outcome:
        ratio = self.traced["launch_seconds"] / self.baseline["launch_seconds"]
        return None, f"launches took {ratio:.2f} times as long as untraced"

    def report(self, target: str) -> Iterator[tuple[str, Outcome]]:
        hipcc = self.run(HERE.parent / "find-hipcc").strip()
        yield "compiler", (None, self.run(hipcc, "--version").partition("\n")[0])
        flags = ["-O2", "-gline-tables-only", "-std=c++17", "-pthread", f"--offload-arch={target}"]
        self.run(hipcc, *flags, HERE / "workload.hip", "-o", self.program)
        checks: list[Callable[[], Outcome]] = [
            *(self.untraced, self.launcher, self.no_launcher, self.crash),
            *(self.source, self.timing, self.occupancy, self.overhead),
        ]
        for check in checks:
            try:
                outcome = check()
            except Exception as error:
                outcome = False, f"{type(error).__name__}: {error}"
            yield check.__name__.replace("_", " "), outcome


def main() -> int:
    parser = argparse.ArgumentParser(prog="self_check", description=__doc__)
    parser.add_argument("nexus", type=Path, help="the nexus executable")
    parser.add_argument("--simulate", metavar="GFX", help="check the check itself, with no GPU")
    arguments = parser.parse_args()
    # One run aborts on purpose.
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    nexus = arguments.nexus.resolve()
    doctor = subprocess.run([nexus, "doctor", "--json"], stdout=subprocess.PIPE, text=True)
    findings = {check["subject"]: check for check in json.loads(doctor.stdout)["checks"]}
    if not arguments.simulate and findings["GPU"]["verdict"] != "ok":
        print(f"The self-check needs a GPU: {findings['GPU']['finding']}", file=sys.stderr)
        return 2
    target = arguments.simulate or findings["GPU"]["finding"].split(",")[0]

    failed = doctor.returncode != 0
    with tempfile.TemporaryDirectory(prefix="nexus-self-check-") as folder:
        check = SelfCheck(nexus, Path(folder), arguments.simulate)
        where = f"a SIMULATED {target}" if arguments.simulate else target
        print(f"{check.run(nexus, '--version').strip()} on {where}, Linux {platform.release()}")
        for subject, finding in findings.items():
            print(f"{finding['verdict']:8}{subject:14}{finding['finding']}")
        try:
            for name, (holds, found) in check.report(target):
                verdict = {True: "ok", False: "FAILED", None: ""}[holds]
                print(f"{verdict:8}{name:14}{found}", flush=True)
                failed |= holds is False
        except RuntimeError as error:
            print(f"The workload could not be compiled: {error}")
            return 2
    print(f"{'Some checks failed' if failed else 'All checks passed'}. Please report this output.")
    return int(failed)


sys.exit(main())
