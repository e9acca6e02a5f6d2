"""Stopping a grading process whose answer sleeps, is stuck in C code, or uses too much memory.

Counting lines (limits.py) cannot detect these. The time limit is on the process's own CPU time, so
other programs on a busy machine do not affect it.
"""

import faulthandler
import os
import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TextIO

from tinygrad_nlp.exercises.task import Task

MOST_MEMORY = 4 * 2**30
TICK, IDLE_TICKS = 0.1, 100
IDLE = "Idle\n"


def cpu_seconds(task: Task) -> float:
    """The CPU time that is allowed for one input. It is far more than the allowed lines take."""
    return 5 + 15 * task.seconds


class Backstop:
    """Ends the process if an answer exceeds a limit. It first writes the call stack to `trace`.

    That file exists only while an answer runs. So if the process ends and the file is there, the
    answer was the cause, and not the grader.
    """

    def __init__(self, trace: Path) -> None:
        self.trace = trace
        self.lock = threading.Lock()
        self.running: tuple[TextIO, float, float] | None = None
        threading.Thread(target=self._watch, daemon=True).start()
        if sys.platform != "win32":
            import resource

            with suppress(ValueError, OSError):  # the limit is lower already, or macOS refuses
                resource.setrlimit(resource.RLIMIT_DATA, (MOST_MEMORY, MOST_MEMORY))

    @contextmanager
    def __call__(self, task: Task) -> Iterator[None]:
        with self.trace.open("w") as file:
            self.running = file, time.process_time(), cpu_seconds(task)
            _set_alarm(file, cpu_seconds(task))
            try:
                yield
            except KeyboardInterrupt:
                os._exit(1)  # an answer raised it, or the grader has got one too
            finally:
                with self.lock:
                    self.running = None
                    _clear_alarm()
                file.close()
                self.trace.unlink()

    def _watch(self) -> None:
        """Idle time is counted in ticks, since a busy machine delays this thread as well."""
        idle, before = 0, 0.0
        while True:
            time.sleep(TICK)
            used = time.process_time() - time.thread_time()
            idle = idle + 1 if self.running and used - before < TICK / 100 else 0
            before = used
            with self.lock:
                if self.running:
                    file, start, allowed = self.running
                    if idle >= IDLE_TICKS or time.process_time() - start > allowed:
                        print(IDLE * (idle >= IDLE_TICKS), file=file, flush=True)
                        faulthandler.dump_traceback(file)
                        os._exit(1)
                    if sys.platform == "win32":
                        _set_alarm(file, allowed)


def _set_alarm(file: TextIO, seconds: float) -> None:
    """For a loop in C, such as sum(itertools.count()), during which no Python thread can run."""
    if sys.platform == "win32":
        # Windows has no alarm for CPU time. Each tick resets this one, so it times one C call.
        faulthandler.dump_traceback_later(4 * seconds, exit=True, file=file)
    else:
        faulthandler.register(signal.SIGPROF, file, chain=True)
        signal.setitimer(signal.ITIMER_PROF, seconds + 1)


def _clear_alarm() -> None:
    if sys.platform == "win32":
        faulthandler.cancel_dump_traceback_later()
    else:
        signal.setitimer(signal.ITIMER_PROF, 0)
        faulthandler.unregister(signal.SIGPROF)
