"""Comparisons of methods: what to run, running it, and the stored results."""

from inpaint_core.study.definition import Experiment, Study
from inpaint_core.study.results import Results
from inpaint_core.study.runner import run_study

__all__ = ["Experiment", "Results", "Study", "run_study"]
