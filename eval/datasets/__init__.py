"""Public long-memory benchmarks, read as their authors publish them, and lives of our own."""

from nca.eval.datasets.files import life_file, load
from nca.eval.datasets.records import Dataset, History, Question

__all__ = ["Dataset", "History", "Question", "life_file", "load"]
