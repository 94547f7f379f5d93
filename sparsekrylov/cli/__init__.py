"""The `sparsekrylov` command: parse, call, print."""

import sys
import warnings
from importlib import import_module
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from sparsekrylov import __version__, progress
from sparsekrylov.cli import output
from sparsekrylov.result import InexactWarning

_MODULES = {  # of the commands, in the order of the help
    "scaling": "scaling",
    "grade": "grade",
    "observability": "krylov",
    "lanczos": "lanczos",
    "ipc": "reservoir",
    "entropy": "entropy",
    "run": "run",
    "report": "report",
}


class _Command(TyperCommand):
    """Refuses a repeated option, of which the parser would silently keep the last."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        given = self.make_parser(ctx).parse_args(list(args))[2]
        for option in given:
            is_switch = getattr(option, "is_flag", False) and not option.secondary_opts
            if given.count(option) > 1 and not option.multiple and not is_switch:
                names = " or ".join([option.opts[0], *option.secondary_opts])
                raise ValueError(
                    f"{self.name} takes {names} once, got it {given.count(option)} times"
                )
        return super().parse_args(ctx, args)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"sparsekrylov {__version__}")
        raise typer.Exit


def _before_any_command(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    pass


def application(argv: list[str]) -> typer.Typer:
    """With the command that `argv` starts with, or else with all. Only their modules load."""
    app = typer.Typer(
        help="Krylov spaces, quantum reservoirs, and the pseudo-entropy of feature maps.",
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )
    app.callback()(_before_any_command)
    for name in _MODULES.keys() & argv[:1] or _MODULES:
        app.command(cls=_Command)(getattr(import_module(f"{__name__}.{_MODULES[name]}"), name))
    return app


def main(argv: list[str] | None = None) -> None:
    try:
        with progress.show_progress(), warnings.catch_warnings():
            warnings.simplefilter("ignore", InexactWarning)  # the commands print their brackets
            # Python 3.12 and later object to QuSpin's docstrings when they first compile them.
            warnings.filterwarnings("ignore", category=SyntaxWarning, module=".*quspin")
            warnings.showwarning = output.print_warning
            application(sys.argv[1:] if argv is None else argv)(argv, prog_name="sparsekrylov")
    except (ValueError, TypeError, MemoryError, ArithmeticError, OSError) as error:
        reason = error.strerror if isinstance(error, OSError) and not error.filename else None
        print(reason or str(error) or type(error).__name__, file=sys.stderr)
        sys.exit(1)
