"""Goes in and out of C on two threads, for as many rounds as its argument says."""

import asyncio
import ctypes
import sys
import threading

from native import library as native


def größe_測定():
    native.burn(40)  # The line that the test expects.


class Job:
    def __init__(self):
        self.run()

    def run(self):
        sorted([1], key=self.weigh)

    @staticmethod
    def weigh(item):
        def called_back():
            größe_測定()

        return native.call_back(ctypes.CFUNCTYPE(None)(called_back))


def produce():
    yield native.burn(40)


def relay():
    yield from produce()


async def serve():
    await asyncio.sleep(0)
    for _ in relay():
        pass


def work():
    asyncio.run(serve())


def main():
    print("ready", flush=True)
    for _ in range(int(sys.argv[1])):
        thread = threading.Thread(target=work)
        thread.start()
        Job()
        thread.join()


main()
