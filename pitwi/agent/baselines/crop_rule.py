"""The paper's rule for a code interpreter: it may crop, and nothing else. The code is parsed here, never run."""

import ast
from collections.abc import Sequence

MODULES = {"PIL", "IPython", "matplotlib", "glob", "io", "itertools", "math", "os", "pathlib"}
_CALLS = """
    open crop resize thumbnail rotate transpose convert copy new paste expand save show display close seek BytesIO
    Draw line rectangle text load_default truetype imshow figure subplot subplots add_subplot axis title suptitle
    set_title set_axis_off xticks yticks set_xticks set_yticks xlim ylim set_xlim set_ylim grid axhline axvline
    tight_layout savefig flatten ravel Image Path glob iterdir listdir walk join exists basename getsize
    print range len enumerate zip product min max round int float str list tuple dict sorted reversed divmod ceil floor
    append extend items keys values format lower endswith startswith
"""
CALLS = frozenset(_CALLS.split())
"""None of these gives a pixel's value, so an unlisted way to get one is caught too."""


def broken_rule(cells: Sequence[str]) -> str | None:
    """What the code of one conversation does besides cropping and showing, if anything."""
    nodes = [node for cell in cells if (tree := _parse(cell)) for node in ast.walk(tree)]
    own = {node.name for node in nodes if isinstance(node, ast.FunctionDef)}
    for node in nodes:
        if isinstance(node, ast.Call):
            name = _called(node)
            if name not in CALLS and not (isinstance(node.func, ast.Name) and name in own):
                return f"calls {name or 'a computed function'}"
        elif isinstance(node, ast.ImportFrom) and (node.module or "").partition(".")[0] not in MODULES:
            return f"imports from {node.module}"
    return None


def count_crops(cell: str) -> int:
    """Calls of `crop`, times the length of the loops around them. A loop of unknown length counts once."""

    def count(node: ast.AST, times: int) -> int:
        for loop in [node] if isinstance(node, ast.For) else getattr(node, "generators", ()):
            times *= _length(loop.iter)
        here = times if isinstance(node, ast.Call) and _called(node) == "crop" else 0
        return here + sum(count(child, times) for child in ast.iter_child_nodes(node))

    try:
        return count(tree, 1) if (tree := _parse(cell)) else 0
    except RecursionError:
        return cell.count(".crop(")


def _parse(cell: str) -> ast.AST | None:
    """`None` for code that cannot have run. A notebook's shell or magic line stands as a call of itself."""
    lines = []
    for line in cell.splitlines():
        special = line.startswith(("!", "%"))
        lines.append(("pass" if line.startswith(("!ls", "%matplotlib")) else "shell()") if special else line)
    try:
        return ast.parse("\n".join(lines))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def _called(call: ast.Call) -> str:
    return getattr(call.func, "attr", None) or getattr(call.func, "id", "")


def _length(iterable: ast.expr) -> int:
    if isinstance(iterable, ast.List | ast.Tuple):
        return len(iterable.elts)
    if isinstance(iterable, ast.Call) and _called(iterable) == "enumerate" and iterable.args:
        return _length(iterable.args[0])
    if isinstance(iterable, ast.Call) and _called(iterable) == "range":
        try:
            return len(range(*map(ast.literal_eval, iterable.args)))
        except (ValueError, TypeError, OverflowError):
            pass
    return 1
