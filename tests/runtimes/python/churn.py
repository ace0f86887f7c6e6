"""Makes functions that differ only in name, each in the memory of the one before."""

import time

from native import library as native


def main():
    while time.process_time() < 0.5:
        for name, spin in [("is_even", native.spin_even), ("was_odd", native.spin_odd)]:
            names = {"spin": spin}
            exec(f"def {name}():\n    spin()".encode(), names)
            names[name]()
            names.clear()


main()
