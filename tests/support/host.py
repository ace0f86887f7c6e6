"""What a hypervisor takes from this machine, which tolerances have to allow for."""

import functools
import os
import threading
import time
from pathlib import Path

NAP_SECONDS = 0.01


def stolen_seconds():
    """Summed over the CPUs, since the machine started."""
    return int(Path("/proc/stat").read_text().split()[8]) / os.sysconf("SC_CLK_TCK")


@functools.cache
def pauses():
    """The seconds for which a CPU has stood still, each time since the first call. Some hosts stop
    one for 100 ms and report no steal, so that the time counts as that of the thread on it."""
    naps = []

    def watch(cpu):
        os.sched_setaffinity(0, [cpu])
        woken = time.monotonic()
        while True:
            time.sleep(NAP_SECONDS)
            before, woken = woken, time.monotonic()
            if woken - before > 2 * NAP_SECONDS:
                naps.append(woken - before)

    for cpu in os.sched_getaffinity(0):
        threading.Thread(target=watch, args=[cpu], daemon=True).start()
    return naps
