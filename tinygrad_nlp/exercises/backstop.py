"""Ending a worker whose answer is stuck where no line of Python runs.

It goes by the process's own CPU time, which other programs on a busy machine do not use up.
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
    """The CPU time for one input: many times what the task's lines take."""
    return 5 + 15 * task.seconds


class Backstop:
    """Before it ends the process, it writes the calls that were running to the file `trace`.

    That file exists only while an answer runs, so the grader can tell whose fault an end was.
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
        """It counts ticks and not seconds: a machine that holds up the answer holds it up too."""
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
        # It has no alarm for CPU time. Each tick puts this one off, so it times one call into C.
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
