"""Traces the HIP example, asks about its kernel, and compares two builds."""

import subprocess
from pathlib import Path

import pandas

import nexus

TARGET = "gfx90a"
SOURCE = Path(__file__).resolve().parent.parent / "hip/bias_relu.hip"


def build(level: str) -> str:
    program = f"./bias_relu{level}"
    flags = [level, "-g", f"--offload-arch={TARGET}"]
    subprocess.run(["hipcc", *flags, SOURCE, "-o", program], check=True)
    return program


# Which kernels ran? This much is the interface of AMD's package too.
program = build("-O2")
trace = nexus.Nexus().run([program], simulate=TARGET, timeout=60)
for traced in trace:
    print(f"{traced.name}: {len(traced.assembly)} instructions, {traced.dispatches} dispatches")

# The capture knows the rest.
kernel = trace.open()["bias_relu"]
print(kernel.resources)
print("arguments:", [f"{argument.type} {argument.name}" for argument in kernel.arguments])
print(kernel.listing(line="bias_relu.hip:14", match="^global_load"))

# Which lines made the most instructions?
table = pandas.DataFrame(kernel.listing().records())
print(table.value_counts("source").head(3))

# What does the optimiser buy? A binary is an input too, so this one need not run.
changes = nexus.diff(program, build("-O0"), fail_on="scratch")
print(changes.verdict, changes.objections)
