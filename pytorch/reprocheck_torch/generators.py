"""Notes who seeds and restores which random generator, and the private ones that nobody seeded."""

from __future__ import annotations

import gc
import itertools
import sys

from reprocheck_torch import actions, patches

TYPE_CHECKING = False  # importing `typing` would slow the start of every process
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

KEPT_FOR_A_PLACE = 4  # a dataset may make a generator for each sample
UNDRAWN_POSITION = 624  # of a Mersenne Twister

# By place: the library, the generator if it was found, and the entropy that it started from.
_unseeded: dict[actions.Place, list[tuple[str, Any, int | None]]] = {}
_reported: set[tuple[str, actions.Place]] = set()


def _digest(value: object) -> int:
    import hashlib
    import pickle

    return int.from_bytes(hashlib.sha256(pickle.dumps(value)).digest()[:8], "little")


def _report_once(name: str, library: str, place: actions.Place, value: int = 0) -> None:
    if (name, place) not in _reported:
        _reported.add((name, place))
        actions.add(name, library, value=value, place=place)


def _has_room(place: actions.Place) -> bool:
    if ("unseeded", place) in _reported or len(_unseeded.setdefault(place, [])) >= KEPT_FOR_A_PLACE:
        return False
    return not actions.is_importing_library()


def _note_private(library: str) -> None:
    """A second report tells a generator that is made for each training from one that they share."""
    if ("private again", place := actions.here()) not in _reported and not actions.is_importing_library():
        _reported.add(("private again" if ("private", place) in _reported else "private", place))
        actions.add("private", library, place=place)


def _seeded(library: str) -> Callable[..., None]:
    def note(*arguments: Any, **keywords: Any) -> None:
        seed = next(iter([*arguments, *keywords.values()]), None)
        if seed is not None:
            actions.add("seeded", library, value=int(seed) if hasattr(seed, "__index__") else _digest(seed))

    return note


def _only_puts_back(frame: Any) -> bool:
    """As PyTorch does with a generator's state after checkpointing, and Lightning in isolate_rng."""
    module: str = frame.f_globals["__name__"]
    return module.startswith("torch.") or module.endswith("fabric.utilities.seed")


def _restored(library: str) -> Callable[..., None]:
    def note(*arguments: object, **keywords: object) -> None:
        if not _only_puts_back(actions.caller()):
            actions.add("restored generator", library)

    return note


def _under_construction(kind: type) -> Any:
    """The newest bit generator that has no seed sequence yet, or None.

    No bytecode runs while the collector's lists are held, since they have other threads' half-built objects.
    """
    young, same = itertools.tee(itertools.chain.from_iterable(map(gc.get_objects, (1, 0))))
    found = list(itertools.compress(young, map(kind.__subclasscheck__, map(type, same))))
    return found[-1] if found and found[-1]._seed_seq is None else None


def watch_numpy(module: Any) -> None:
    """Each unseeded generator asks `randbits` for entropy. So does a RandomState, before its seed."""

    def note_entropy(entropy: int, *arguments: object) -> None:
        if not actions.caller().f_globals["__name__"].startswith("numpy.") and _has_room(
            place := actions.here()
        ):
            _unseeded[place].append(("numpy", _under_construction(module.BitGenerator), entropy))

    def note_private(seed: object = None) -> None:
        if isinstance(seed, int):
            _note_private("numpy")

    actions.watch(module, "seed", _seeded("numpy"))
    actions.watch(module, "set_state", _restored("numpy"))
    actions.watch(module, "default_rng", note_private)
    actions.watch(module.bit_generator, "randbits", None, note_entropy)


def watch_python(module: Any) -> None:
    """The module's functions are methods of one hidden generator, and stay such."""
    seeded = _seeded("python")

    def note_seed(generator: Any, a: object = None, version: int = 2) -> None:
        if generator is module._inst:
            return seeded(a)
        frame = actions.caller()
        frame = frame.f_back if frame.f_globals is vars(module) else frame
        if frame.f_globals["__name__"].partition(".")[0] in sys.stdlib_module_names:
            return
        for kept in _unseeded.values():
            kept[:] = [one for one in kept if one[1] is not generator]
        if a is not None:
            _note_private("python")
        elif _has_room(place := actions.here()):
            _unseeded[place].append(("python", generator, None))

    def note_state(generator: Any, state: object) -> None:
        if generator is module._inst and not _only_puts_back(actions.caller()):
            actions.add("restored generator", "python")

    actions.watch(module.Random, "seed", note_seed)
    actions.watch(module.Random, "setstate", note_state)
    patches.replace(module, "seed", module._inst.seed)
    patches.replace(module, "setstate", module._inst.setstate)


def watch_torch(torch: Any) -> None:
    """torch.manual_seed stays as it is, since TorchScript and Dynamo know it. It always calls the first."""
    actions.watch(torch.random, "_seed_custom_device", _seeded("torch"))
    actions.watch(torch.random, "set_rng_state", _restored("torch"))
    actions.watch(torch.cuda.random, "set_rng_state", _restored("cuda"))
    actions.watch(torch.cuda.random, "set_rng_state_all", _restored("cuda"))
    patches.replace(torch, "set_rng_state", torch.random.set_rng_state)
    patches.replace(torch.cuda, "set_rng_state", torch.cuda.random.set_rng_state)
    patches.replace(torch.cuda, "set_rng_state_all", torch.cuda.random.set_rng_state_all)
    patches.on_undo(_unseeded.clear, _reported.clear)


def report_unseeded() -> None:
    """Those that have been drawn from by now, each with a digest of its state."""
    for place, kept in list(_unseeded.items()):
        for library, generator, entropy in list(kept):
            if generator is None:
                _report_once("unseeded", library, place, entropy or 0)
            elif library == "python":
                if (state := generator.getstate())[1][-1] != UNDRAWN_POSITION:
                    _report_once("unseeded", library, place, _digest(state))
            elif getattr(generator._seed_seq, "entropy", None) != entropy:
                _report_once("private", library, place)
            elif (drawn := _digest(generator.state)) != _digest(type(generator)(generator._seed_seq).state):
                _report_once("unseeded", library, place, drawn)
