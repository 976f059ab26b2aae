"""Runs the commands in each example's README, as a reader would."""

import os
import re
import shutil
import sys
from pathlib import Path

import pytest
from support import NEXUS, ROOT, run

HELPERS = "crates/nexus-testkit/python"


@pytest.fixture
def follow(tmp_path):
    for folder in ("examples", HELPERS):
        shutil.copytree(ROOT / folder, tmp_path / folder)

    def follow(example, **variables):
        folder = tmp_path / "examples" / example
        blocks = re.findall(r"```sh\n(.*?)```", (folder / "README.md").read_text(), re.DOTALL)
        path = f"{NEXUS.parent}:{Path(sys.executable).parent}:/usr/bin:{os.environ['PATH']}"
        variables |= {"PATH": path, "PYTHONPATH": str(ROOT / "python")}
        return run("bash", "-ec", "".join(blocks), cwd=folder, env=os.environ | variables).stdout

    return follow


def test_hip(follow):
    output = follow("hip")
    assert "launched 3 layers" in output
    assert re.search(r"global_store_dword.*bias_relu.hip:15", output)
    assert "the gate tripped" in output


def test_python(follow):
    output = follow("python")
    assert re.search(r"bias_relu\(.*\): \d+ instructions, 3 dispatches", output)
    assert "['float * matrix', 'const float * bias', 'float slope']" in output
    assert "; bias_relu.hip:14  float sum = matrix[i] + bias[threadIdx.x];" in output
    assert "worse [" in output


def test_triton(follow, tmp_path):
    rocm = Path(run(ROOT / "scripts/cache-dir").stdout.rstrip("\n")) / "rocm63"
    if not (rocm / ".installed").exists() and os.environ.get("CI") != "true":
        pytest.skip("ROCm 6.3 is LEFT OUT: install micromamba and run `scripts/setup test`")
    output = follow(
        "triton",
        TRITON_LIBHIP_PATH=str(rocm / "runtime/lib/libamdhip64.so"),
        LD_LIBRARY_PATH=str(rocm / "cxx"),
        TRITON_CACHE_DIR=str(tmp_path / "cache"),
    )
    loads = re.findall(r"(global_load_\w+).*scale.py:13 +values = tl.load", output)
    assert set(loads) == {"global_load_dword", "global_load_dwordx4"}
