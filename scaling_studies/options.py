"""The command line that the studies share."""

import argparse
from pathlib import Path


def parse(description: str, quick: str, **others: dict) -> argparse.Namespace:
    """`quick` says what that setting does, and `others` are further options."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--quick", action="store_true", help=quick)
    parser.add_argument("--out", type=Path, default=Path(__file__).parent / "results")
    for name, settings in others.items():
        parser.add_argument(f"--{name}", **settings)
    options = parser.parse_args()
    options.out.mkdir(parents=True, exist_ok=True)
    return options
