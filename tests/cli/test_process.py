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


def test_a_command_on_a_named_model_loads_only_what_it_needs():
    code = "import sys; from sparsekrylov import cli; cli.main()"
    code = f"import atexit, sys; atexit.register(lambda: print(*sys.modules)); {code}"
    line = [sys.executable, "-c", code, "grade", "--qubits", "3"]
    *printed, modules = subprocess.check_output(line, text=True).splitlines()
    assert "Krylov grade of Z0: 25" in printed
    unneeded = {
        "quspin",
        "pandas",
        "xarray",
        "matplotlib",
        "scipy.special",
        "sparsekrylov.capacity",
    }
    assert not unneeded & {*modules.split()}
