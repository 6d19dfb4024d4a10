"""What the source of one of Inductor's C++ kernels says about its arguments and its arithmetic."""

import re

from reprocheck_torch import guest

_SIGNATURE = re.compile(r'extern\s+"C"\s+[^(){};]*?\(([^)]*)\)\s*\{')
_REDUCTION = re.compile(r"\btmp_acc\d|welford|cascade_sum|micro_gemm")
_FLOAT_ATOMIC = re.compile(r"atomic_add(?:_vec<[^(]*>)?\(&?(\w+)")


def _role(declaration: str, name: str, body: str) -> str:
    """Constness is not enough: `in_out_ptr` may be scratch, and a scatter adds to its `out_ptr`."""
    if "*" not in declaration or "const" in declaration:
        return "r"
    aliases = re.findall(rf"auto (\w+) = {name};", body)
    body = re.sub(rf"auto \w+ = {name};", "", body)
    names = "|".join([name, *aliases])
    first_use = re.search(rf"^.*\b({names})\b.*$", body, re.MULTILINE)
    if not first_use:
        return "s"
    store = re.search(rf"^\s*(?:{names})\[(.*)\] = |\.store\((?:{names})\b(.*)", first_use[0])
    if store:
        # A computed index writes only some of the elements.
        return "s" if re.search(r"\btmp\d", store[1] or store[2] or "") else "w"
    is_loaded = re.search(rf"(?:loadu\w*\(|= |atomic_add\w*(?:<[^(]*>)?\(&?)(?:{names})\b", first_use[0])
    return "s" if is_loaded or name.startswith("in_out") else "w"


def parameters(source: str, types: list[str]) -> tuple[tuple[str, ...], str]:
    """The names and roles of kernels.Kernel."""
    signature = next(
        (found for found in _SIGNATURE.finditer(source) if found[1].count(",") + 1 == len(types)), None
    )
    if not signature:
        names = tuple(f"argument{index}" for index in range(len(types)))
        return names, "".join("s" if "*" in kind and "const" not in kind else "r" for kind in types)
    names = tuple(re.findall(r"\w+", part)[-1] for part in signature[1].split(","))
    body = source[signature.end() :]
    return names, "".join(_role(kind, name, body) for kind, name in zip(types, names, strict=True))


def flags(source: str, names: tuple[str, ...], types: list[str]) -> int:
    floats = {name for name, kind in zip(names, types, strict=True) if not re.search(r"int|bool", kind)}
    for alias, name in re.findall(r"auto (\w+) = (\w+);", source):
        if name in floats:
            floats.add(alias)
    found = guest.GENERATED
    if _REDUCTION.search(source):
        found |= guest.REDUCTION
    if floats.intersection(_FLOAT_ATOMIC.findall(source)):
        found |= guest.ATOMIC
    return found


def is_parallel(source: str) -> bool:
    return "#pragma omp parallel" in source
