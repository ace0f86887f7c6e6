"""Call-heavy work in the standard library, with stacks of some 10 to 60 frames."""

import ast
import copy
import difflib
import inspect
import pprint

source = inspect.getsource(difflib)
for _ in range(20):
    tree = copy.deepcopy(ast.parse(source))
    lines = ast.unparse(tree).splitlines()
    pprint.pformat(list(difflib.unified_diff(source.splitlines(), lines)))
