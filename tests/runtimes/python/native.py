import ctypes
import time

library = ctypes.CDLL("./libnative.so")
# A process has Python frames once the profiler has seen it start, which a loaded machine delays.
time.sleep(0.15)
