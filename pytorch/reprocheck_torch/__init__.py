"""The PyTorch front end. Every Python process under `reprocheck record` imports this, so it stays light."""

from reprocheck_torch import imports


def _attach(torch: object) -> None:
    from reprocheck_torch import attach

    attach.attach(torch)


def _watch_safetensors(module: object) -> None:
    from reprocheck_torch import files

    files.watch_safetensors(module)


def start() -> None:
    imports.after_import("safetensors.torch", _watch_safetensors)  # now, since it may be what imports torch
    imports.after_import("torch", _attach)
