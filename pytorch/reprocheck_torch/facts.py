"""Notes the versions and settings that a result can depend on. It only reads, and imports nothing new."""

import hashlib
import multiprocessing
import os
import sys
from typing import Any

from reprocheck_torch import guest, patches

PACKAGES = (
    *("numpy", "scipy", "PIL", "triton", "torchvision", "torchaudio", "torch_geometric"),
    *("transformers", "accelerate", "timm", "lightning", "pytorch_lightning", "deepspeed"),
)

SETTINGS = {
    "precision.cuda.matmul": "backends.cuda.matmul.fp32_precision",
    "precision.cudnn.conv": "backends.cudnn.conv.fp32_precision",
    "precision.mkldnn.matmul": "backends.mkldnn.matmul.fp32_precision",
    "cudnn.benchmark": "backends.cudnn.benchmark",
    "cudnn.deterministic": "backends.cudnn.deterministic",
    "mkldnn": "backends.mkldnn.enabled",
}

SEEDED_POSITION = 624  # of a Mersenne Twister that nothing has drawn from


_rank = "0"


def _rank_and_world(torch: Any) -> tuple[str, str] | None:
    if torch.distributed.is_available() and torch.distributed.is_initialized():
        return str(torch.distributed.get_rank()), str(torch.distributed.get_world_size())
    if "TORCHELASTIC_RUN_ID" in os.environ and "RANK" in os.environ:
        return os.environ["RANK"], os.environ.get("WORLD_SIZE", "1")
    return None


def _note_process(torch: Any) -> None:
    global _rank
    if identity := multiprocessing.current_process()._identity:
        guest.set_fact("process.name", ".".join(f"{number:06}" for number in identity))
    if place := _rank_and_world(torch):
        _rank = place[0]
        guest.set_fact("process.rank", place[0])
        guest.set_fact("process.world", place[1])


def rank() -> str:
    """As it was last noted."""
    return _rank


def _note_generator(name: str, moment: str, words: bytes, position: int) -> None:
    digest = hashlib.sha256(words + str(position).encode()).hexdigest()[:16]
    guest.set_fact(f"process.generator.{name}.{moment}", digest if position != SEEDED_POSITION else "unused")


def _note_generators(moment: str) -> None:
    """These are never compared. When data differs, they let the remedy say which one to seed."""
    if random := sys.modules.get("random"):
        state = random.getstate()[1]
        _note_generator("python", moment, repr(state[:-1]).encode(), state[-1])
    if numpy_random := sys.modules.get("numpy.random"):
        state = numpy_random.get_state(legacy=False)["state"]
        if "key" in state:
            # Seeding from the operating system leaves another position, with this first word.
            is_fresh = state.get("pos") == SEEDED_POSITION - 1 and state["key"][0] == 1 << 31
            position = SEEDED_POSITION if is_fresh else state.get("pos", 0)
            _note_generator("numpy", moment, state["key"].tobytes(), position)


def _note_settings(torch: Any) -> None:
    """Not at import: asking for some of these fixes them, and the program may yet change them."""
    guest.set_fact("threads", torch.get_num_threads())
    guest.set_fact("cpu.capability", torch.backends.cpu.get_cpu_capability())
    guest.set_fact("deterministic", torch.are_deterministic_algorithms_enabled())
    guest.set_fact("default_dtype", torch.get_default_dtype())
    for key, path in SETTINGS.items():
        value = torch
        for name in path.split("."):
            value = getattr(value, name, None)
        guest.set_fact(key, value)
    for name in PACKAGES:
        if (module := sys.modules.get(name)) and (version := vars(module).get("__version__")):
            guest.set_fact(f"package.{name}", version)


def watch_rank(torch: Any) -> None:
    """Notes the rank as soon as there is one: the process may die, or leave its group, before any step."""
    c10d: Any = sys.modules.get("torch.distributed.distributed_c10d")
    if (update := getattr(c10d, "_update_default_pg", None)) is None:
        return

    def update_and_note(*arguments: object, **keywords: object) -> object:
        result = update(*arguments, **keywords)
        with guest.guarded("the process's rank"):
            _note_process(torch)
        return result

    patches.replace(c10d, "_update_default_pg", update_and_note)


def note_start(torch: Any) -> None:
    guest.set_fact("python", sys.version.split()[0])
    guest.set_fact("torch", torch.__version__)
    guest.set_fact("torch.commit", torch.version.git_version)
    guest.set_fact("process.hash", hash("reprocheck"))
    _note_process(torch)


def note_first_step(torch: Any) -> None:
    with guest.guarded("the program's settings", cosmetic=True):
        _note_process(torch)
        _note_settings(torch)
        _note_generators("first")


def note_end(torch: Any, in_process: bool) -> None:
    with guest.guarded("the program's settings", cosmetic=True):
        _note_process(torch)
        _note_settings(torch)
        _note_generators("last")
        failure = getattr(sys, "last_value", None)
        if failure is not None and not (in_process or hasattr(sys, "ps1")):
            guest.set_fact("process.failure", type(failure).__name__)
