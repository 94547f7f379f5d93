"""The `sparsekrylov` command as a process of its own."""

import atexit
import gc


def main() -> None:
    """Keep the garbage collector off the libraries' objects, which live as long as the process.

    Searching them during the imports and again at the exit takes a third of a short command.
    The calculation's own garbage is collected as usual.
    """
    gc.disable()
    from sparsekrylov import cli

    gc.freeze()
    gc.enable()
    atexit.register(gc.freeze)
    cli.main()


if __name__ == "__main__":
    main()
