"""`crowd.py make | crowd.py`: the second sleeps until the first has more forks than BPF keeps."""

import os
import select
import sys

from native import library as native


def after_the_crowd():
    native.burn(500)


def wait_for_the_reader_to_end():
    poll = select.poll()
    poll.register(1, 0)
    poll.poll()


if sys.argv[1:]:
    try:
        for _ in range(3000):
            if os.fork() == 0:
                native.burn(2)
                wait_for_the_reader_to_end()
                os._exit(0)
    finally:
        print(flush=True)  # Or a failed fork would leave all of them waiting.
    for _ in range(3000):
        os.wait()
else:
    input()
    after_the_crowd()
