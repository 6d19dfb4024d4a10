"""The PyTorch front end. Every Python process under `reprocheck record` imports this, so it stays light."""

from reprocheck_torch import imports


def _attach(torch: object) -> None:
    from reprocheck_torch import attach

    attach.attach(torch)


def start() -> None:
    imports.after_import("torch", _attach)
