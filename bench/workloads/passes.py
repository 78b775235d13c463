"""Does the same work for each line of input, and then answers."""

import ast
import difflib
import inspect
import sys

SOURCE = inspect.getsource(difflib)

while sys.stdin.readline():
    printed = ast.unparse(ast.parse(SOURCE))
    difflib.SequenceMatcher(None, SOURCE.split(), printed.split()).ratio()
    print(flush=True)
