"""Public long-memory benchmarks, read from the files that their authors publish."""

from nca.eval.datasets.files import load
from nca.eval.datasets.records import Dataset, History, Question

__all__ = ["Dataset", "History", "Question", "load"]
