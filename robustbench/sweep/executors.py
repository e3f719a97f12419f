"""Runs tasks in other processes, on this machine or on a Slurm cluster, and tries again if they fail."""

import logging
import os
import pickle
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Annotated, Protocol

from pydantic import Field, NonNegativeInt, PositiveInt

from robustbench.errors import InputError, RobustbenchError, require, unknown
from robustbench.specs import limits
from robustbench.specs.cores import available_cores
from robustbench.specs.grammar import Spec, build, parse_specs
from robustbench.store import folders
from robustbench.sweep.request import Request

log = logging.getLogger(__name__)

_SLURM_WORKERS = 8
# These variables say which cluster to use and how, and not which job this process belongs to.
_SLURM_SETTINGS = ("SLURM_CONF", "SLURM_CLUSTERS", "SLURM_JWT", "SBATCH_")
# The task is pickled twice. A worker then reads it all before its slow imports, and the sender need not wait.
_START_WORKER = f"import pickle, sys; task = pickle.load(sys.stdin.buffer); from {__name__} import serve; serve(task)"
Tick = Callable[[], None]  # called while the tasks run


class Task(Protocol):
    """Work whose results are files. When it is run again, it continues from what it has stored."""

    @property
    def name(self) -> str: ...

    def done(self) -> bool: ...

    def __call__(self, device: str) -> None: ...


def carry_out(task: Task, device: str) -> None:
    """What runs in a worker."""
    logging.basicConfig(format="%(message)s")
    logging.getLogger("robustbench").setLevel(logging.INFO)
    # submitit ignores the signal that cancels or pre-empts a job. Ending at once loses only the current chunk.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit("The worker was told to stop."))
    try:
        task(device)
    except (RobustbenchError, OSError) as error:
        sys.exit(str(error))


def serve(pickled_task: bytes) -> None:
    """What runs in a local worker. It ends with the process that started it, which holds its input open."""

    def end_with_parent() -> None:
        os.read(sys.stdin.fileno(), 1)
        os.kill(os.getpid(), signal.SIGTERM)

    threading.Thread(target=end_with_parent, daemon=True).start()
    carry_out(pickle.loads(pickled_task), sys.argv[1])


def _end_of(output: bytes) -> str:
    return "\n".join(output[-2000:].decode(errors="replace").strip().splitlines()[-8:])


def _local_devices(name: str) -> list[str]:
    if name == "cpu":
        return [name]
    from robustbench.specs.devices import devices_for  # imports torch, which commands and CTranslate2 do not need

    return devices_for(name)


class Local:
    """Processes on this machine, which share its cores."""

    on_other_machines = False

    def __init__(self, request: Request, *, retries: NonNegativeInt = 2) -> None:
        self._devices = _local_devices(request.device)  # they are assigned to the workers in turn
        self.retries, self.count = retries, request.workers or len(self._devices)
        self.device = self._devices[0].partition(":")[0]

    def run(self, tasks: Sequence[Task], tick: Tick) -> list[str]:
        """Returns the end of each task's messages."""
        cores = available_cores()
        environment = os.environ | {"OMP_NUM_THREADS": str(max(1, cores // min(self.count, len(tasks))))}
        environment["PYTHONPATH"] = os.pathsep.join(sys.path)
        with ExitStack() as stack:
            logs = [stack.enter_context(tempfile.TemporaryFile()) for _ in tasks]
            waiting = list(zip(tasks, logs, strict=True))
            running: dict[int, subprocess.Popen[bytes]] = {}
            while waiting or running:
                for slot in [slot for slot in range(self.count) if slot not in running][: len(waiting)]:
                    task, output = waiting.pop(0)
                    device = self._devices[slot % len(self._devices)]
                    command = [sys.executable, "-P", "-c", _START_WORKER, device]
                    running[slot] = process = subprocess.Popen(
                        command, stdin=subprocess.PIPE, stdout=output, stderr=output, env=environment
                    )
                    stack.callback(process.communicate)  # which closes its input, and so ends it
                    assert process.stdin is not None
                    with suppress(BrokenPipeError):  # it has died, and its log says why
                        process.stdin.write(pickle.dumps(pickle.dumps(task)))
                        process.stdin.flush()
                time.sleep(0.2)
                running = {slot: process for slot, process in running.items() if process.poll() is None}
                tick()
            for output in logs:
                output.seek(0)
            return [_end_of(output.read()) for output in logs]


class Slurm:
    """Job arrays, through submitit."""

    on_other_machines = True

    def __init__(
        self,
        request: Request,
        *,
        partition: str | None = None,
        account: str | None = None,
        qos: str | None = None,
        constraint: str | None = None,
        wckey: str | None = None,
        cpus: PositiveInt = 1,
        gpus: Annotated[int, Field(ge=0, le=1)] = 0,
        memory: PositiveInt | None = None,
        minutes: PositiveInt = 240,
        retries: NonNegativeInt = 2,
    ) -> None:
        self._submitit = require("submitit", "slurm")
        if not shutil.which("sbatch"):
            raise InputError("--executor slurm needs Slurm's commands, and sbatch is not on PATH.")
        self.retries, self.count, self.device = retries, request.workers or _SLURM_WORKERS, "cuda" if gpus else "cpu"
        if request.device not in ("auto", self.device):
            raise InputError(f"--device {request.device} does not go with gpus={gpus}. On Slurm, gpus= decides.")
        self._parameters = {
            "job_name": "robustbench",
            "partition": partition,
            "account": account,
            "qos": qos,
            "constraint": constraint,
            "wckey": wckey,  # None is passed on too: submitit would send a key of its own, which some clusters refuse
            "cpus_per_task": cpus,
            "gres": "gpu:1" if gpus else None,
            "mem": memory and f"{memory}G",
            "time": minutes,
            "array_parallelism": self.count,
            "stderr_to_stdout": True,
            "use_srun": False,  # each job is a single process
            "setup": [f"export OMP_NUM_THREADS={cpus}"],
        }

    @staticmethod
    def _queued(array: str) -> bool:
        """submitit would ask sacct. Not every cluster has that, and with it the wait for a cancelled job never ends."""
        answer = subprocess.run(["squeue", "--noheader", "--jobs", array], capture_output=True, check=False)
        forgotten = b"Invalid job id" in answer.stderr
        return bool(answer.stdout.strip()) or (answer.returncode != 0 and not forgotten)

    @contextmanager
    def _outside_any_job(self) -> Iterator[None]:
        """If this process is itself a job, the new jobs must not inherit its ids and resources."""
        settings = {name: value for name, value in os.environ.items() if name.startswith(_SLURM_SETTINGS)}
        with self._submitit.helpers.clean_env():
            os.environ.update(settings)
            yield

    def run(self, tasks: Sequence[Task], tick: Tick) -> list[str]:
        folder = folders.cache_folder().resolve() / "slurm" / uuid.uuid4().hex[:12]
        folder.mkdir(mode=0o700, parents=True)
        try:
            return self._run_in(folder, tasks, tick)
        finally:
            for pickled in folder.glob("*.pkl"):  # a task holds its system's whole spec, with any key in it
                pickled.unlink()

    def _run_in(self, folder: Path, tasks: Sequence[Task], tick: Tick) -> list[str]:
        executor = self._submitit.SlurmExecutor(folder)
        executor.update_parameters(**self._parameters)
        try:
            with self._outside_any_job():
                jobs = executor.map_array(carry_out, tasks, [self.device] * len(tasks))
        except self._submitit.core.utils.FailedJobError as error:
            raise InputError(f"Slurm refused the job: {str(error).strip()}") from None
        array, pause = jobs[0].job_id.partition("_")[0], 0.5
        log.info("Slurm job %s has %d tasks. Their logs are in %s.", array, len(tasks), folder)
        try:
            while self._queued(array):
                time.sleep(pause := min(pause * 1.1, 30))
                tick()
        except BaseException:
            subprocess.run(["scancel", array], check=False)
            raise
        logs = [job.paths.stdout for job in jobs]
        return [_end_of(path.read_bytes()) if path.exists() else "" for path in logs]


Executor = Local | Slurm
_EXECUTORS: dict[str, type[Executor]] = {"local": Local, "slurm": Slurm}


def choose_executor(request: Request, has_models: bool = True) -> Executor | None:
    """None if everything is done in this process. By default only models get workers, one on each GPU."""
    spec, *others = parse_specs(request.executor)
    if others or spec.name not in _EXECUTORS:
        raise unknown("executor", others[0].name if others else spec.name, _EXECUTORS)
    count = request.workers
    if count is not None and not 1 <= count <= limits.WORKERS:
        raise InputError(f"--workers takes a number from 1 to {limits.WORKERS:,}, not {count}.")
    if spec == Spec("local") and count is None and not has_models:
        return None
    executor = build(_EXECUTORS[spec.name], spec, request)
    return executor if executor.on_other_machines or executor.count > 1 else None


@contextmanager
def _cleaning_up_on_sigterm() -> Iterator[None]:
    """SIGTERM would end Python at once. As an exception, it first lets the workers and jobs be stopped."""
    if threading.current_thread() is not threading.main_thread() or signal.getsignal(signal.SIGTERM) != signal.SIG_DFL:
        yield
        return
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)


def run_tasks(executor: Executor, tasks: Sequence[Task], tick: Tick) -> list[tuple[Task, RobustbenchError]]:
    """Returns the tasks that are still not done after the last try. What is done is never run again."""
    pending = [(task, "") for task in tasks if not task.done()]
    for attempt in range(executor.retries + 1):
        if not pending:
            break
        if attempt:
            log.warning("Trying again: %s.", ", ".join(task.name for task, _ in pending))
        with _cleaning_up_on_sigterm():
            ends = executor.run([task for task, _ in pending], tick)
        pending = [(task, end) for (task, _), end in zip(pending, ends, strict=True) if not task.done()]
    tries = f"{executor.retries + 1} tries" if executor.retries else "one try"
    return [
        (task, RobustbenchError(f"The worker for {task.name} did not finish in {tries}. The end of its log:\n{end}"))
        for task, end in pending
    ]
