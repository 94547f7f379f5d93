"""What all figures share."""

from typing import TYPE_CHECKING

from sparsekrylov.display.view import PALETTE
from sparsekrylov.display.words import literal

if TYPE_CHECKING:
    from matplotlib.figure import Figure

BLUE, ORANGE = PALETTE[:2]


def figure(title: str, width: float, height: float) -> "Figure":
    from sparsekrylov.display.figure import StandaloneFigure

    figure = StandaloneFigure((width, height), dpi=150, layout="constrained")
    figure.suptitle(literal(title), wrap=True)
    return figure
