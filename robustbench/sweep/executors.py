"""The earlier place of `sweep.workers.executors`, until nothing imports it from here."""

from robustbench.sweep.workers.executors import Executor, choose_executor, run_tasks

__all__ = ["Executor", "choose_executor", "run_tasks"]
