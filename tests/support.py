"""Paths and helpers that the tests share."""

import os
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
TARGET = ROOT / os.environ.get("CARGO_TARGET_DIR", "target")
NEXUS = TARGET / "debug/nexus"
EXAMPLE = ROOT / "examples/hip/bias_relu.hip"


def run(*command, status=0, **options):
    """Runs a command, checks its exit status, and returns it with its output as text."""
    options.setdefault("stdin", subprocess.DEVNULL)
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == status, f"{command}\n{done.stdout}\n{done.stderr}"
    return done


def compile_device(source, output, *flags, targets=("gfx90a",)):
    """Compiles HIP that includes no headers, which is fast, to a bundle."""
    header = ROOT / "crates/nexus-testkit/include/bare.h"
    bare = ["-nogpuinc", "-nogpulib", "-include", header, "--cuda-device-only", "-c"]
    architectures = [f"--offload-arch={target}" for target in targets]
    run("clang++-22", "-O2", "-g", *bare, *architectures, *flags, source, "-o", output)
    return output
