"""The source of an agent, and every mutant of it. Only its methods change, and never what it declares."""

import ast
import copy
from dataclasses import dataclass
from functools import cache
from pathlib import Path

STYLES = ("printed", "declared")
CLASSES = {
    "ucb": "UCB",
    "ucbvi": "UCBVI",
    "bernstein": "Bernstein",
    "q-learning": "QLearning",
    "linucb": "LinUCB",
    "lin-ucbvi": "LinUCBVI",
}

_OPERATORS = {
    ast.Add: [ast.Sub, ast.Mult],
    ast.Sub: [ast.Add],
    ast.Mult: [ast.Div, ast.Add],
    ast.Div: [ast.Mult, ast.FloorDiv],
    ast.Pow: [ast.Mult],
    ast.Lt: [ast.LtE, ast.Gt],
    ast.Gt: [ast.GtE, ast.Lt],
    ast.GtE: [ast.Gt, ast.Lt],
}
_FUNCTIONS = {
    "minimum": ["maximum"],
    "maximum": ["minimum"],
    "max": ["min", "mean"],
    "argmax": ["argmin"],
    "sum": ["mean", "max"],
    "zeros": ["ones"],
    "log": ["log2", "log10"],
}
_DROPPED_CALLS = {"sqrt", "log", "inv", "reversed", "minimum", "maximum"}


@dataclass(frozen=True)
class Source:
    """`tree` is the class, and `names` are those of its file."""

    tree: ast.ClassDef
    names: dict
    change: str = ""

    def build(self):
        module, names = ast.fix_missing_locations(ast.Module([self.tree], [])), dict(self.names)
        exec(compile(module, "<agent>", "exec"), names)
        return names[self.tree.name]


@cache
def original(family, style):
    text, names = (Path(__file__).parent / "agents" / f"{style}.py").read_text(), {"__name__": "mutant"}
    exec(text, names)
    tree = next(x for x in ast.parse(text).body if getattr(x, "name", "") == CLASSES[family])
    return Source(tree, names)


def called(node):
    """The last name of the function that a node calls, or nothing."""
    return getattr(node.func, "attr", getattr(node.func, "id", "")) if isinstance(node, ast.Call) else ""


def _with(node, **fields):
    return type(node)(**dict(ast.iter_fields(node)) | fields)


def _indices(node):
    """Other ways to write one index."""
    if isinstance(node, ast.Name):
        yield from (ast.BinOp(node, op(), ast.Constant(1)) for op in (ast.Add, ast.Sub))
        yield ast.Constant(0)
    elif isinstance(node, ast.Slice) and (node.lower or node.upper):
        yield ast.Slice(lower=None, upper=ast.Constant(-1)) if node.lower else ast.Slice(ast.Constant(1))
    elif isinstance(node, ast.Tuple):
        for i, part in enumerate(node.elts):
            yield from (_with(node, elts=[*node.elts[:i], x, *node.elts[i + 1 :]]) for x in _indices(part))


def _replacements(node):
    if isinstance(node, ast.BinOp | ast.AugAssign):
        yield from (_with(node, op=op()) for op in _OPERATORS.get(type(node.op), []))
    if isinstance(node, ast.BinOp):
        yield from (node.left, node.right)
    elif isinstance(node, ast.AugAssign):
        yield from (ast.Assign([node.target], node.value, lineno=node.lineno), ast.Pass())
    elif isinstance(node, ast.Compare):
        yield from (_with(node, ops=[op()]) for op in _OPERATORS.get(type(node.ops[0]), []))
    elif isinstance(node, ast.Constant) and type(node.value) in (int, float):
        steps = (
            [node.value + 1, node.value - 1] if type(node.value) is int else [node.value * 2, node.value / 2]
        )
        yield from map(ast.Constant, steps)
    elif isinstance(node, ast.Subscript):
        yield from (_with(node, slice=x) for x in _indices(node.slice))
    elif isinstance(node, ast.Call):
        yield from (_with(node, func=_with(node.func, attr=x)) for x in _FUNCTIONS.get(called(node), []))
        if called(node) in _DROPPED_CALLS:
            yield from node.args


def _replaced(tree, old, new):
    return copy.deepcopy(tree, {id(old): new})  # the memo says that `old` has been copied already


def mutants(source):
    """Each differs in one place, and no two have the same text."""
    found = {ast.unparse(source.tree): None}
    for method in (x for x in source.tree.body if isinstance(x, ast.FunctionDef)):
        for node in ast.walk(method):
            for new in _replacements(node):
                tree = _replaced(source.tree, node, new)
                change = f"line {node.lineno}: {ast.unparse(node)}  ->  {ast.unparse(new)}"
                found.setdefault(ast.unparse(tree), Source(tree, source.names, change))
    return list(filter(None, found.values()))
