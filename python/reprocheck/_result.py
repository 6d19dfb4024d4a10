"""The answer of a comparison."""

from __future__ import annotations

import html
from typing import Any


class Result:
    """It prints as the terminal's report, and a notebook shows it as the page."""

    def __init__(self, json: dict[str, Any], page: str) -> None:
        self.json = json
        self.html = page

    @property
    def verdict(self) -> str:
        """Bit for bit: "identical", "diverged" or "inconclusive"."""
        return str(self.json["verdict"])

    @property
    def judgement(self) -> str | None:
        """From `compare`: "identical", "rounding", "beyond-rounding" or "unknown". Otherwise None."""
        return self.json.get("judgement")

    def __bool__(self) -> bool:
        """Whether the command would exit with 0, so that `assert result` means something."""
        return (self.judgement or self.verdict) in ("identical", "rounding")

    def __repr__(self) -> str:
        return str(self.json["text"]).rstrip()

    def _repr_html_(self) -> str:
        """In a frame, since the page has styles of its own."""
        style = "width:100%;height:42rem;border:0;resize:vertical"
        return (
            f'<iframe title="reprocheck" sandbox style="{style}" srcdoc="{html.escape(self.html)}"></iframe>'
        )
