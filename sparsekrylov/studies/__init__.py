"""Sweeps over sizes, seeds and parameters, and their stored results."""

from sparsekrylov.studies.run import StudyWarning, plan_study, run_study
from sparsekrylov.studies.store import load_study

__all__ = ["StudyWarning", "load_study", "plan_study", "run_study"]
