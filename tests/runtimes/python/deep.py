import ctypes
import sys


def descend(levels):
    if levels > 1:
        descend(levels - 1)
    else:
        ctypes.CDLL("./native.so").burn(300)


sys.setrecursionlimit(100_000)
descend(int(sys.argv[1]))
