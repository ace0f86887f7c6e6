import sys

from native import library as native


def descend(levels):
    if levels > 1:
        descend(levels - 1)
    else:
        native.burn(300)


sys.setrecursionlimit(100_000)
descend(int(sys.argv[1]))
