"""Real code from the standard library. With an argument, cProfile writes its figures there."""

import ast
import cProfile
import difflib
import inspect
import io
import json
import pprint
import pstats
import sys
import time
import tokenize


def main():
    source = inspect.getsource(difflib)
    words = source.split()
    difflib.SequenceMatcher(None, words, words[::2] + words[1::2]).ratio()
    pprint.pformat([line.split() for line in source.splitlines()], width=30)
    list(tokenize.generate_tokens(io.StringIO(source).readline))
    ast.unparse(ast.parse(source))


if sys.argv[1:]:
    profile = cProfile.Profile(time.thread_time)
    profile.runcall(main)
    totals = [[*where, figures[3]] for where, figures in pstats.Stats(profile).stats.items()]
    with open(sys.argv[1], "w") as output:
        json.dump(totals, output)
else:
    for _ in range(10):
        main()
