"""A service that is nearly idle, until a file named `audit` costs it three seconds of CPU."""

import os
import time


def burn(seconds):
    end = time.process_time() + seconds
    while time.process_time() < end:
        sum(range(1000))


def reconcile_ledger():
    burn(3)
    os.remove("audit")


while True:
    burn(0.0002)
    time.sleep(0.037)
    if os.path.exists("audit"):
        reconcile_ledger()
