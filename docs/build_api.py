"""Write api.md from the signatures and docstrings of the public names."""

import ast
import inspect
import re
import textwrap
from pathlib import Path

import sparsekrylov as sk
from sparsekrylov import plots

SECTIONS = {
    "Operators and systems": ("operators", "circuits", "dynamics", "engines", "progress"),
    "Krylov measures": ("krylov",),
    "Reservoirs": ("reservoir", "capacity"),
    "Entropies and feature maps": ("entropy", "tables"),
    "Studies": ("studies", "reports"),
    "Results": ("result",),
    "Figures": ("plots",),
}
INTERNAL = {"System"}  # classes whose members serve the engines


def signature(node: ast.FunctionDef) -> str:
    """As written, without the annotations."""
    arguments = node.args
    arguments.args = [each for each in arguments.args if each.arg not in ("self", "cls")]
    for each in (*arguments.args, *arguments.kwonlyargs, arguments.vararg, arguments.kwarg):
        if each:
            each.annotation = None
    return f"({ast.unparse(arguments)})"


def text(node: ast.AST) -> str:
    """The docstring, with its example in a code block that the tests do not run again."""
    prose, *example = re.split(r"\n\n(?=>>>)", ast.get_docstring(node) or "", maxsplit=1)
    code = (re.sub(r"^(?!>>>|\.\.\.)(?=.)", "# ", part, flags=re.MULTILINE) for part in example)
    blocks = (f"```python\n{re.sub(r'(?m)^(>>>|[.]{3}) ', '', part)}\n```" for part in code)
    return "\n\n".join([prose, *blocks])


def entry(name: str, value: object) -> list[str]:
    node = ast.parse(textwrap.dedent(inspect.getsource(value))).body[0]
    if isinstance(node, ast.FunctionDef):
        return [f"### {name}", f"`{name}{signature(node)}`", text(node)]
    methods = {each.name: each for each in node.body if isinstance(each, ast.FunctionDef)}
    call = [f"`{name}{signature(methods['__init__'])}`"] if "__init__" in methods else []
    parts = [f"### {name}", *call, text(node)]
    for member, method in methods.items():
        if name not in INTERNAL and member[0] != "_" and ast.get_docstring(method):
            arguments = "" if method.decorator_list else signature(method)
            parts.append(f"`.{member}{arguments}`: {text(method)}")
    return parts


def page() -> str:
    names = {name: getattr(sk, name) for name in sk.__all__ if name != "plots"}
    names |= {f"plots.{name}": getattr(plots, name) for name in plots.__all__}
    parts = ["# API reference", "`python docs/build_api.py` writes this page from the docstrings."]
    for title, packages in SECTIONS.items():
        parts.append(f"## {title}")
        for name in sorted(names, key=str.lower):
            if names[name].__module__.split(".")[1] in packages:
                parts += entry(name, names[name])
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    Path(__file__).with_name("api.md").write_text(page(), encoding="utf-8")
