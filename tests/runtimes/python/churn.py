"""Makes functions that differ only in name, each in the memory of the one before."""

import ctypes
import time

native = ctypes.CDLL("./native.so")


def main():
    while time.process_time() < 0.5:
        for name, spin in [("is_even", native.spin_even), ("was_odd", native.spin_odd)]:
            names = {"spin": spin}
            exec(f"def {name}():\n    spin()".encode(), names)
            names[name]()
            names.clear()


main()
