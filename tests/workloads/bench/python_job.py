"""A job with deep interpreter stacks: python_job.py ROUNDS. Prints the seconds that it took."""

import ast
import difflib
import json
import re
import sys
import time


def tree(depth):
    return {"leaf": depth} if depth == 0 else {f"k{i}": tree(depth - 1) for i in range(3)}


def weigh(node):
    return node if isinstance(node, int) else sum(map(weigh, sorted(node.values(), key=repr)))


def one_round(source):
    weigh(json.loads(json.dumps(tree(5))))
    words = re.findall(r"\w+", ast.unparse(ast.parse(source)))
    difflib.SequenceMatcher(None, words[:300], sorted(words)[:300]).ratio()


with open(json.decoder.__file__) as file:
    text = file.read()
began = time.perf_counter()
for _ in range(int(sys.argv[1])):
    one_round(text)
print(time.perf_counter() - began)
