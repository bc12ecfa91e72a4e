# Runs one solution and its tests. Standard input holds a secret and then the job, as JSON.
import ast
import json
import random
import types
import warnings

DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)


def parse(readings, prose):
    """Parses the first reading that is Python. Where prose may follow the code, it is then cut off."""
    errors = []
    for source in readings:
        try:
            compile(source, "<solution>", "exec")
            return ast.parse(source)
        except SyntaxError as error:
            errors.append(error)
    for source, error in zip(readings, errors):
        lines = source.split("\n")
        at = (error.lineno or 0) - 1
        # A statement that the parser took for a wrong indentation, or that is out of place, is no prose.
        if prose and 0 < at < len(lines) and lines[at][:1].strip() and not lines[at].startswith("return"):
            try:
                return parse(["\n".join(lines[:at])], False)
            except SyntaxError:
                pass
    raise errors[0]


def names(tree, context):
    return {node.id for node in ast.walk(tree) if isinstance(node, ast.Name) and isinstance(node.ctx, context)}


def free_names(definition):
    arguments = {node.arg for node in ast.walk(definition) if isinstance(node, ast.arg)}
    return names(definition, ast.Load) - names(definition, ast.Store) - arguments


def changes_an_object(statement):
    parts = (node for node in ast.walk(statement) if isinstance(node, (ast.Attribute, ast.Subscript)))
    return any(isinstance(part.ctx, ast.Store) for part in parts)


def without_examples(module, tests):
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


def describe(error, tests):
    text = type(error).__name__ + (": " + str(error)[:200] if str(error) else "")
    trace, line = error.__traceback__, ""
    while trace:
        if trace.tb_frame.f_code.co_filename == "<tests>":
            line = ", at " + tests.split("\n")[trace.tb_lineno - 1].strip()[:200]
        trace = trace.tb_next
    return (text + line).encode(errors="replace")


def verdict(job, run=exec):
    warnings.simplefilter("ignore")
    try:
        tests = compile(job["tests"], "<tests>", "exec")
    except (SyntaxError, ValueError) as error:
        return b"untestable " + describe(error, "")
    try:
        tree = without_examples(parse(job["readings"], job["prose"]), ast.parse(job["tests"]))
        # Under this name, a block for __main__ does not run.
        module = sys.modules["solution"] = types.ModuleType("solution")
        scope = vars(module)
        random.seed(0)
        run(compile(tree, "<solution>", "exec"), scope)
        run(tests, scope)
    except BaseException as error:
        return b"failed " + describe(error, job["tests"])
    return b"passed "


# The secret has no name while the solution runs: it lies only on the interpreter's stack.
os.write(report, sys.stdin.buffer.readline() + verdict(json.load(sys.stdin.buffer)))
os._exit(0)
