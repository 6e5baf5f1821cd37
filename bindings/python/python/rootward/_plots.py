"""The plots of a report."""

import base64
import html
import pathlib
from dataclasses import dataclass, field

from ._options import Path


@dataclass(frozen=True)
class Plot:
    """One drawing, which a notebook shows."""

    name: str
    svg: str = field(repr=False)

    def save(self, path: Path) -> None:
        """Write it as an SVG file."""
        pathlib.Path(path).write_text(self.svg, encoding="utf-8")

    def _repr_svg_(self) -> str:
        return self.svg

    def _as_image(self) -> str:
        """As HTML that notebooks show even where they do not trust it."""
        data = base64.b64encode(self.svg.encode()).decode()
        return f'<img src="data:image/svg+xml;base64,{data}" alt="{html.escape(self.name)}">'
