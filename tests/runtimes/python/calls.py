"""Does little but call and return, so that frames read a moment late would not fit together."""

import time


def left_leaf(n):
    return n


def right_leaf(n):
    return n


def left(n):
    return left_leaf(n) + max(map(left_leaf, (n, n)))


def right(n):
    return right_leaf(n) + sorted((n, n), key=right_leaf)[0]


def main():
    while time.process_time() < 0.5:
        for n in range(1000):
            left(n)
            right(n)


main()
