"""java_sources.py CLASSES: writes that many classes for javac to work on, and lists them."""

import sys
from pathlib import Path

IMPORTS = "import java.util.*;\nimport java.util.stream.*;\n"
METHOD = """
  Map<String, List<Integer>> group%d(List<String> words) {
    int letters = 0;
    for (String word : words) letters += word.length();
    int least = letters / words.size();
    return words.stream().filter(word -> word.length() > least).collect(Collectors.groupingBy(
        word -> word + least, Collectors.mapping(String::length, Collectors.toList())));
  }
"""

paths = [Path(f"Unit{number}.java") for number in range(int(sys.argv[1]))]
for path in paths:
    methods = "".join(METHOD % number for number in range(10))
    path.write_text(f"{IMPORTS}class {path.stem} {{{methods}}}")
Path("sources.txt").write_text("\n".join(map(str, paths)))
