"""One measurement, in a process of its own so that its peak memory is its own."""

import multiprocessing
import os
import re
import subprocess
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

_POLL_SECONDS = 0.01


@dataclass(frozen=True)
class Timing:
    seconds: float
    gigabytes: float
    result: Any = None


def time_process(*arguments: object) -> Timing:
    """A whole process. The memory is its own, without that of its workers."""
    start, peak = time.perf_counter(), 0.0
    command = list(map(str, arguments))
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        while process.poll() is None:
            peak = max(peak, _peak_gigabytes(process.pid))
            time.sleep(_POLL_SECONDS)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    return Timing(time.perf_counter() - start, peak)


def time_call(function: Callable[..., Any], *arguments: Any, imports: Sequence[str] = ()) -> Timing:
    """A call in a fresh process, timed after ``imports``."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_timed, function, arguments, imports).result()


def _timed(function: Callable[..., Any], arguments: tuple[Any, ...], imports: Sequence[str]) -> Timing:
    for name in imports:
        import_module(name)
    start = time.perf_counter()
    result = function(*arguments)
    return Timing(time.perf_counter() - start, _peak_gigabytes(os.getpid()), result)


def _peak_gigabytes(pid: int) -> float:
    """From Linux's /proc: getrusage would carry over the peak of the process that started this one."""
    found = re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())
    return int(found[1]) * 1024 / 1e9 if found else 0.0
