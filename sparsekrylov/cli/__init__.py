"""The `sparsekrylov` command: parse, call, print."""

import sys
import warnings

import typer

from sparsekrylov import progress
from sparsekrylov.cli import entropy, krylov, reservoir, run
from sparsekrylov.result import InexactWarning

app = typer.Typer(
    help="Krylov spaces, quantum reservoirs, and the pseudo-entropy of feature maps.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (
    *(krylov.scaling, krylov.grade, krylov.observability, krylov.lanczos),
    *(reservoir.ipc, entropy.entropy, run.run),
):
    app.command()(command)


def main(argv: list[str] | None = None) -> None:
    try:
        with progress.show_progress(), warnings.catch_warnings():
            warnings.simplefilter("ignore", InexactWarning)  # the commands print their brackets
            app(argv, prog_name="sparsekrylov")
    except (ValueError, TypeError, MemoryError, ArithmeticError, OSError) as error:
        print(error, file=sys.stderr)
        sys.exit(1)
