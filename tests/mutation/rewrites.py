"""Ten harmless rewrites of any agent. Each takes its source and gives a class."""

import ast
import copy
from dataclasses import replace

import numpy as np
from mutation.plans import clipped
from mutation.source import called

from verify import Plan

_FIELDS = ("V", "Q", "bonus", "P_hat")


def _in_methods(source, rule):
    class Rewriter(ast.NodeTransformer):
        def visit(self, node):
            return rule(self.generic_visit(node))

    tree = copy.deepcopy(source.tree)
    tree.body = [Rewriter().visit(x) if isinstance(x, ast.FunctionDef) else x for x in tree.body]
    return replace(source, tree=tree).build()


def _filled(template, *parts):
    return ast.parse(template.format(*(f"({ast.unparse(x)})" for x in parts)), mode="eval").body


def _is(node, operator):
    return isinstance(node, ast.BinOp) and isinstance(node.op, operator)


def _showing(source, shown):
    """`shown(agent, plan, rng)` gives the plan that the checker sees."""

    class Rewritten(source.build()):
        __module__ = "mutant"

        def __init__(self, task):
            super().__init__(task)
            self.rng = task.rng

        def plan(self):
            return shown(self, super().plan(), self.rng)

    return Rewritten


def regrouped(source):
    """Sums and products are taken in another order."""

    def rule(x):
        for operator, sign in ((ast.Add, "+"), (ast.Mult, "*")):
            if _is(x, operator) and _is(x.left, operator):
                return _filled(f"{{}} {sign} ({{}} {sign} {{}})", x.left.left, x.right, x.left.right)
            if _is(x, operator):
                return _filled(f"{{}} {sign} {{}}", x.right, x.left)
        return x

    return _in_methods(source, rule)


def reciprocals(source):
    """Each quotient is a product with a reciprocal, and each inverse comes from a solver."""

    def rule(x):
        if called(x) == "inv":
            return _filled("np.linalg.solve({0}.T, np.eye(len({0}))).T", *x.args)
        return _filled("{} * (1 / {})", x.left, x.right) if _is(x, ast.Div) else x

    return _in_methods(source, rule)


def other_roots(source):
    """Each square root is the square of a fourth root."""
    return _in_methods(source, lambda x: _filled("({} ** 0.25) ** 2", *x.args) if called(x) == "sqrt" else x)


def _best(agent, plan):
    Q = clipped(agent, plan.Q)
    return Q == Q.max(axis=2, keepdims=True)


def last_of_ties(source):
    return _showing(
        source, lambda agent, plan, _: replace(plan, policy=_best(agent, plan).cumsum(2).argmax(2))
    )


def random_ties(source):
    def shown(agent, plan, rng):
        return replace(plan, policy=(_best(agent, plan) * (1 + rng.random(plan.Q.shape))).argmax(axis=2))

    return _showing(source, shown)


def clipped_Q(source):
    return _showing(source, lambda agent, plan, _: replace(plan, Q=clipped(agent, plan.Q)))


def _converted(plan, convert):
    return replace(plan, **{name: convert(x) for name in _FIELDS if (x := getattr(plan, name)) is not None})


def single_precision(source):
    """Its tables and its plans are float32."""

    def shown(agent, plan, _):
        for name, x in vars(agent).items():
            if isinstance(x, np.ndarray) and x.dtype == np.float64:
                setattr(agent, name, x.astype(np.float32))
        return _converted(plan, lambda x: x.astype(np.float32))

    return _showing(source, shown)


def lists(source):
    return _showing(source, lambda _, plan, __: _converted(plan, np.ndarray.tolist))


def without_bonus(source):
    return _showing(source, lambda _, plan, __: replace(plan, bonus=None))


def policy_and_V(source):
    return _showing(source, lambda _, plan, __: Plan(plan.policy, plan.V))


REWRITES = [
    regrouped,
    reciprocals,
    other_roots,
    last_of_ties,
    random_ties,
    clipped_Q,
    single_precision,
    lists,
    without_bonus,
    policy_and_V,
]
