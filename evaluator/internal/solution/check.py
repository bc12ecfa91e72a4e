# Runs one solution and its tests. Standard input holds a secret and then the job, as JSON.
import ast
import json
import os
import random
import sys
import types
import warnings
from collections.abc import Callable

report: int = globals()["report"]  # the sandbox opens this file descriptor

DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)


def parse(readings: list[str], prose: bool) -> ast.Module:
    """Parses the first reading that is Python. Where prose may follow the code, it is then cut off."""
    errors = []
    for source in readings:
        try:
            compile(source, "<solution>", "exec", dont_inherit=True)
            return ast.parse(source)
        except SyntaxError as error:
            errors.append(error)
    for i, source in enumerate(readings):
        lines = source.split("\n")
        at = (errors[i].lineno or 0) - 1
        # A statement that the parser took for a wrong indentation, or that is out of place, is no prose.
        if prose and 0 < at < len(lines) and lines[at][:1].strip() and not lines[at].startswith("return"):
            try:
                return parse(["\n".join(lines[:at])], False)
            except SyntaxError:
                pass
    raise errors[0]


def names(tree: ast.AST, context: type[ast.expr_context]) -> set[str]:
    return {node.id for node in ast.walk(tree) if isinstance(node, ast.Name) and isinstance(node.ctx, context)}


def free_names(definition: ast.AST) -> set[str]:
    arguments = {node.arg for node in ast.walk(definition) if isinstance(node, ast.arg)}
    return names(definition, ast.Load) - names(definition, ast.Store) - arguments


def changes_an_object(statement: ast.stmt) -> bool:
    parts = (node for node in ast.walk(statement) if isinstance(node, (ast.Attribute, ast.Subscript)))
    return any(isinstance(part.ctx, ast.Store) for part in parts)


def without_examples(module: ast.Module, tests: ast.Module) -> ast.Module:
    """Drops the top-level statements that only try the solution out. The tests judge it, not its own examples."""
    definitions = [node for node in module.body if isinstance(node, DEFINITIONS)]
    tested = names(tests, ast.Load) - names(tests, ast.Store)
    needed = tested.union(*map(free_names, definitions))
    trying = {node.name for node in definitions} & tested | {"input"}
    kept = []
    for statement in module.body:
        bound = names(statement, ast.Store) | {n.name for n in ast.walk(statement) if isinstance(n, DEFINITIONS)}
        if isinstance(statement, DEFINITIONS):
            if free_names(statement) & trying:
                trying.add(statement.name)
        elif names(statement, ast.Load) & trying and not bound & needed and not changes_an_object(statement):
            trying |= bound
            continue
        kept.append(statement)
    module.body = kept
    return module


def describe(error: BaseException, tests: str) -> bytes:
    text = type(error).__name__ + (": " + str(error)[:200] if str(error) else "")
    trace, line = error.__traceback__, ""
    while trace:
        if trace.tb_frame.f_code.co_filename == "<tests>":
            line = ", at " + tests.split("\n")[trace.tb_lineno - 1].strip()[:200]
        trace = trace.tb_next
    return (text + line).encode(errors="replace")


def verdict(readings: list[str], prose: bool, tests: str, run: Callable[..., None] = exec) -> bytes:
    warnings.simplefilter("ignore")
    try:
        checks = compile(tests, "<tests>", "exec", dont_inherit=True)
    except (SyntaxError, ValueError) as error:
        return b"untestable " + describe(error, "")
    try:
        tree = without_examples(parse(readings, prose), ast.parse(tests))
        # Under this name, a block for __main__ does not run.
        module = sys.modules["solution"] = types.ModuleType("solution")
        scope = vars(module)
        random.seed(0)
        run(compile(tree, "<solution>", "exec", dont_inherit=True), scope)
        run(checks, scope)
    except BaseException as error:
        return b"failed " + describe(error, tests)
    return b"passed "


# The secret has no name while the solution runs: it lies only on the interpreter's stack.
os.write(report, sys.stdin.buffer.readline() + verdict(**json.load(sys.stdin.buffer)))
os._exit(0)
