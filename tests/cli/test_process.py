"""The command as a process of its own."""

import subprocess
import sys

import sparsekrylov as sk


def test_a_command_runs_with_the_garbage_collector_on():
    code = (
        "import atexit, gc, runpy; atexit.register(lambda: print(gc.isenabled())); "
        "runpy.run_module('sparsekrylov', run_name='__main__')"
    )
    printed = subprocess.check_output([sys.executable, "-c", code, "--version"], text=True)
    assert printed.splitlines() == [f"sparsekrylov {sk.__version__}", "True"]
