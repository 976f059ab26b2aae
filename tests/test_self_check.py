"""The check for owners of a GPU, checked on the simulated driver."""

import sys

from support import NEXUS, ROOT, run

SELF_CHECK = [sys.executable, ROOT / "scripts/self_check"]


def test_it_passes_on_the_simulated_driver_and_says_where_it_ran():
    report = run(*SELF_CHECK, NEXUS, "--simulate", "gfx90a").stdout
    assert "SIMULATED gfx90a" in report and "All checks passed" in report
    assert report.count("{'on_stream': 20000, 'in_graph': 20, 'busy': 1}; GPU results not run") == 3


def test_it_fails_if_the_tracer_loses_a_kernel(tmp_path):
    forgetful = tmp_path / "nexus"
    forgetful.write_text(f'#!/bin/sh\nKERNEL_TO_TRACE="busy;on_stream" exec "{NEXUS}" "$@"\n')
    forgetful.chmod(0o755)
    report = run(*SELF_CHECK, forgetful, "--simulate", "gfx90a", status=1).stdout
    assert "FAILED  launcher" in report and "'in_graph': None" in report
