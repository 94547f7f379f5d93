"""Sphinx settings. Build the manual with `sphinx-build -W docs docs/_build/html`."""

import doctest
import re

from docutils import nodes
from sphinx.addnodes import pending_xref

import sparsekrylov as sk

project = "sparsekrylov"
release = sk.__version__
extensions = [
    "myst_nb",
    "sphinx.ext.autodoc",
    "sphinx.ext.mathjax",
    "sphinx-mathjax-offline",  # so that equations also show where there is no network
    "sphinx_copybutton",
]
exclude_patterns = ["_build"]
html_theme = "furo"
html_title = f"sparsekrylov {release}"
html_show_copyright = False
smartquotes = False  # they would curl the quotes of method="auto" in docstrings
copybutton_exclude = ".linenos, .gp, .go"  # prompts and outputs
myst_enable_extensions = ["dollarmath"]
myst_heading_anchors = 3
# The notebooks are kept without outputs, so the build runs them, in a temporary folder.
nb_execution_mode, nb_execution_in_temp, nb_execution_timeout = "auto", True, 600
nb_execution_raise_on_error = True
nb_output_stderr = "remove"  # progress bars and Dask's log

default_role = "literal"
add_module_names = False
autodoc_typehints = "none"
autodoc_member_order = "bysource"
autodoc_inherit_docstrings = False
autodoc_default_options = {"exclude-members": "between, labelled, masks, takes"}  # not for users
toc_object_entries_show_parents = "hide"

# The sections of the API reference, and the subpackages whose public names each one holds.
# A name from any other subpackage goes into the first.
SECTIONS = {
    "Operators and systems": (),
    "Krylov measures": ("krylov",),
    "Reservoirs and capacity": ("reservoir", "capacity"),
    "Entropies and feature maps": ("entropy", "tables"),
    "Studies": ("studies", "reports"),
    "Results": ("result",),
    "Figures": ("plots",),
}
MEMBERS_ARE_INTERNAL = {"System"}
AMBIGUOUS = {"hamiltonian", "ipc", "observability"}  # also QuSpin's class, and commands
PUBLIC = {name: getattr(sk, name) for name in sk.__all__ if name != "plots"}
PUBLIC |= {f"plots.{name}": getattr(sk.plots, name) for name in sk.plots.__all__}


def directive(name):
    kind = "class" if isinstance(PUBLIC[name], type) else "function"
    members = kind == "class" and name not in MEMBERS_ARE_INTERNAL
    returned = kind == "class" and issubclass(PUBLIC[name], sk.Result)  # so nobody constructs it
    return f".. auto{kind}:: sparsekrylov::{name}{'()' * returned}\n" + "   :members:\n" * members


def list_public_names(app, page, source):
    """Append every public name to the API reference, under its section."""
    if page != "api":
        return
    titles = {package: title for title, packages in SECTIONS.items() for package in packages}
    sections = {title: [] for title in SECTIONS}
    for name in sorted(PUBLIC, key=str.lower):
        package = PUBLIC[name].__module__.split(".")[1]
        sections[titles.get(package, next(iter(SECTIONS)))].append(directive(name))
    for title, directives in sections.items():
        source[0] += f"\n## {title}\n\n```{{eval-rst}}\n" + "\n".join(directives) + "```\n"


def escape_formulas(app, kind, name, value, options, lines):
    """Docstrings are plain text for help(). Keep their |x|, a*b and W_(n+1) from being markup."""

    def escape(match):
        return match[0] if match[0][0] == "`" else "\\" + match[0]

    parts = []
    for part in doctest.DocTestParser().parse("\n".join(lines) + "\n"):
        if isinstance(part, str):
            parts.append(re.sub(r"`[^`]*`|[|*_\\]", escape, part))
        else:
            parts.append(">>> " + "\n... ".join(part.source.splitlines()) + "\n" + part.want)
    lines[:] = "".join(parts).split("\n")


def link_public_names(app, tree):
    """A public name in backticks, alone or called, leads to its entry in the API reference."""
    for node in list(tree.findall(nodes.literal)):
        name = node.astext().removeprefix("sk.").partition("(")[0]
        if name in PUBLIC.keys() - AMBIGUOUS and isinstance(node.parent, nodes.paragraph):
            target = {"refdomain": "py", "reftype": "obj", "reftarget": f"sparsekrylov.{name}"}
            node.parent.replace(node, pending_xref("", node.deepcopy(), **target))


def trim_examples(app, page, source):
    """doctest needs an empty line before the closing fence, and the reader does not."""
    source[0] = re.sub(r"(?s)(```pycon\n.*?)\n+```", r"\1\n```", source[0])


def setup(app):
    app.connect("source-read", trim_examples)
    app.connect("doctree-read", link_public_names)
    app.connect("source-read", list_public_names)
    app.connect("autodoc-process-docstring", escape_formulas)
