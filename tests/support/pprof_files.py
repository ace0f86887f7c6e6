"""Writes pprof files field by field, and asks Go's pprof about them."""

import functools
import re
import subprocess


def varint(number):
    number %= 2**64
    encoded = bytearray()
    while number >= 0x80:
        encoded.append(number & 0x7F | 0x80)
        number >>= 7
    return bytes(encoded + bytes([number]))


def field(number, value):
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    return varint(number << 3 | 2) + varint(len(value)) + value


class Pprof:
    """IDs are sparse, and repeated numbers are not packed."""

    def __init__(self, *types):
        self.strings = {"": 0}
        self.function_ids = {}
        self.fields = []
        for name, unit in types or [("samples", "count")]:
            self.add(1, (1, name), (2, unit))

    def encode(self, number, value):
        if isinstance(value, str):
            value = self.strings.setdefault(value, len(self.strings))
        return field(number, value)

    def message(self, *members):
        return b"".join(self.encode(*member) for member in members)

    def add(self, number, *members):
        self.set(number, self.message(*members))

    def set(self, number, value):
        self.fields.append(self.encode(number, value))

    def next_id(self):
        return 1000 * len(self.fields)

    def mapping(self, path, start, limit, offset=0, build_id=""):
        own_id = self.next_id()
        self.add(3, (1, own_id), (2, start), (3, limit), (4, offset), (5, path), (6, build_id))
        return own_id

    def function(self, name, file):
        if (name, file) not in self.function_ids:
            self.function_ids[name, file] = self.next_id()
            self.add(5, (1, self.next_id()), (2, name), (4, file))
        return self.function_ids[name, file]

    def location(self, *names, file="", line=0, mapping=0, address=0):
        """Names run from the innermost inlined function."""
        lines = [(4, self.message((1, self.function(name, file)), (2, line))) for name in names]
        own_id = self.next_id()
        self.add(4, (1, own_id), (2, mapping), (3, address), *lines)
        return own_id

    def sample(self, stack, *values, **labels):
        """The stack runs from the root, in names or locations."""
        ids = [self.location(each) if isinstance(each, str) else each for each in stack]
        tags = [(3, self.message((1, key), (2 if isinstance(value, str) else 3, value)))
                for key, value in labels.items()]
        self.add(2, *[(1, each) for each in reversed(ids)], *[(2, each) for each in values], *tags)
        return self

    def string_table(self):
        return b"".join(field(6, text.encode()) for text in self.strings)

    def __bytes__(self):
        return b"".join(self.fields) + self.string_table()


@functools.cache
def go_pprof_path():
    return subprocess.check_output(["go", "tool", "-n", "pprof"], text=True).strip()


def go_pprof(path, *options):
    ran = subprocess.run([go_pprof_path(), "-symbolize=none", *options, str(path)],
                         capture_output=True, text=True)
    assert ran.returncode == 0, ran.stderr
    return ran.stdout


def go_pprof_top(path, *options):
    """Returns {name: (flat, cum)}, in whole units."""
    text = go_pprof(path, "-top", "-nodefraction=0", "-nodecount=1000000", *options)
    rows = re.findall(r"^ *(-?\d+)\w* +\S+% +\S+% +(-?\d+)\w* +\S+%  (.*)$", text, re.M)
    return {re.sub(r" \((partial-)?inline\)$", "", name): (int(flat), int(cum))
            for flat, cum, name in rows}
