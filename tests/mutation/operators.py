"""Mutation operators: each changes one operator, comparison, constant or statement."""

import ast
import copy
from dataclasses import dataclass
from pathlib import Path

OPERATORS = {
    ast.Add: ast.Sub,
    ast.Sub: ast.Add,
    ast.Mult: ast.Div,
    ast.Div: ast.Mult,
    ast.FloorDiv: ast.Mult,
    ast.Mod: ast.FloorDiv,
    ast.Pow: ast.Mult,
    ast.BitAnd: ast.BitOr,
    ast.BitOr: ast.BitAnd,
    ast.And: ast.Or,
    ast.Or: ast.And,
    ast.Lt: ast.GtE,
    ast.LtE: ast.Gt,
    ast.Gt: ast.LtE,
    ast.GtE: ast.Lt,
    ast.Eq: ast.NotEq,
    ast.NotEq: ast.Eq,
    ast.Is: ast.IsNot,
    ast.IsNot: ast.Is,
    ast.In: ast.NotIn,
    ast.NotIn: ast.In,
}
BOUNDARIES = {ast.Lt: ast.LtE, ast.LtE: ast.Lt, ast.Gt: ast.GtE, ast.GtE: ast.Gt}
NAMES = {"min": "max", "any": "all", "argmin": "argmax", "minimum": "maximum"}
NAMES |= {new: old for old, new in NAMES.items()}


@dataclass(frozen=True)
class Mutant:
    """One node of a file's tree, and what replaces it. `name` does not depend on line numbers."""

    path: Path
    lines: range
    name: str
    node_index: int
    replacement: ast.AST

    def compile_module(self):
        tree = ast.parse(self.path.read_text())
        target, replacement = list(ast.walk(tree))[self.node_index], self.replacement

        class Replace(ast.NodeTransformer):
            def visit(self, node):
                return (
                    ast.copy_location(replacement, node) if node is target else super().visit(node)
                )

        return compile(ast.fix_missing_locations(Replace().visit(tree)), self.path, "exec")


def iter_mutants(path):
    """Yield a file's mutants. Strings, annotations, decorators and asserts are not mutated."""
    tree, name_counts = ast.parse(path.read_text()), {}
    skipped_nodes, statement, function = set(), {}, {}
    for node in ast.walk(tree):
        parts = [getattr(node, field, None) for field in ("annotation", "returns")]
        parts += [*getattr(node, "decorator_list", []), *getattr(node, "type_params", [])]
        if isinstance(node, ast.Assert) or "TypeAlias" in ast.unparse(parts[0] or ast.Pass()):
            parts.append(node)
        if isinstance(node, ast.keyword) and node.arg == "strict":  # zip's is an assertion too.
            parts.append(node)
        skipped_nodes.update(inner for part in parts if part for inner in ast.walk(part))
        if isinstance(node, ast.stmt):
            statement |= dict.fromkeys(ast.walk(node), node)
        if isinstance(node, ast.FunctionDef):
            function |= dict.fromkeys(ast.walk(node), node.name)

    for node_index, node in enumerate(ast.walk(tree)):
        for new in () if node in skipped_nodes else iter_replacements(node):
            outer = statement[node]
            change = f"{ast.unparse(node)} → {ast.unparse(new)}"
            name = f"{path.parent.name}/{path.stem}.{function.get(node, '')}: {change}"
            name_counts[name] = name_counts.get(name, 0) + 1
            name += f" ({name_counts[name]})" * (name_counts[name] > 1)
            yield Mutant(path, range(outer.lineno, node.end_lineno + 1), name, node_index, new)


def iter_replacements(node):
    def copy_with(**fields):
        new = copy.copy(node)
        vars(new).update(fields)
        return new

    match node:
        case ast.BinOp(op=op) | ast.BoolOp(op=op) | ast.AugAssign(op=op) if type(op) in OPERATORS:
            yield copy_with(op=OPERATORS[type(op)]())
        case ast.Compare(ops=ops):
            for i, op in enumerate(ops):
                for new in filter(None, (OPERATORS[type(op)], BOUNDARIES.get(type(op)))):
                    yield copy_with(ops=[*ops[:i], new(), *ops[i + 1 :]])
        case ast.UnaryOp(operand=operand):
            yield operand
        case ast.Constant(value=bool(value)):
            yield ast.Constant(not value)
        case ast.Constant(value=int(value)):
            yield ast.Constant(value + 1)
        case ast.Constant(value=float(value)):
            yield ast.Constant(10 * value or 1.0)
        case ast.Name(id=name) if name in NAMES:
            yield copy_with(id=NAMES[name])
        case ast.Attribute(attr=name) if name in NAMES:
            yield copy_with(attr=NAMES[name])
        case ast.Expr(value=ast.Call()) | ast.Raise() | ast.Continue() | ast.Break():
            yield ast.Pass()
        case ast.Assign(targets=[ast.Subscript(), *_]):
            yield ast.Pass()
