"""A matplotlib figure that needs no pyplot."""

import io
from typing import Any

from matplotlib import rc_context
from matplotlib.figure import Figure

# Journals refuse matplotlib's default Type 3 fonts, and an SVG's outlines cannot be edited as text.
_REAL_FONTS: Any = {"pdf.fonttype": 42, "ps.fonttype": 42, "svg.fonttype": "none"}


class StandaloneFigure(Figure):
    """It shows in a notebook, and keeps its text as text in PDF, EPS and SVG."""

    def savefig(self, *args: Any, **options: Any) -> None:
        with rc_context(_REAL_FONTS):
            super().savefig(*args, **options)

    def _repr_png_(self) -> bytes:
        image = io.BytesIO()
        self.savefig(image, format="png", dpi=100)
        return image.getvalue()
