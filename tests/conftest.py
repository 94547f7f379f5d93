import json
import os

import pytest

from sparsekrylov.cli import main


def pytest_configure(config):
    """Test processes that run side by side inherit one BLAS thread each."""
    if getattr(config.option, "numprocesses", None):
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Run a command in an empty folder, and return its JSON, its text, or its complaint."""
    monkeypatch.chdir(tmp_path)

    def call(line, fails=False):
        with pytest.raises(SystemExit) as stop:
            main(line.split())
        out, err = capsys.readouterr()
        assert bool(stop.value.code) == fails, err
        assert not (out if fails else err)
        return err if fails else json.loads(out) if "--json" in line else out

    return call
