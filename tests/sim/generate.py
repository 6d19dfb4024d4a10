"""Writes the exported entry points of the simulated libcuda or libcudart.

Usage: generate.py driver|runtime OUTPUT INCLUDE_DIR[:INCLUDE_DIR...] SOURCE...

The sources implement each call once, taking CUPTI's struct of its parameters. NVIDIA's headers give the
signature, the per-thread twin, the callback id and the versions, so none of those is ever typed by hand.
"""

import re
import sys
from pathlib import Path

NEVER = 1 << 30


def read_header(folders, name):
    for folder in folders:
        if (Path(folder) / name).exists():
            return (Path(folder) / name).read_text()
    sys.exit(f"{name} is in none of {folders}; set RC_CUDA_INCLUDE_DIRS")


def read_signatures(text):
    """Maps each call to the declarations of its parameters."""
    structs = re.findall(r"typedef struct \w+ \{(.*?)\} (\w+)_params;", text, re.S)
    return {name: [field.strip() for field in body.split(";") if field.strip()] for body, name in structs}


def entry_point(result, symbol, struct, fields, call):
    # The assembler name keeps the headers' renaming macros away from the symbol.
    signature = f"{result} entry_{symbol}({', '.join(fields) or 'void'})"
    names = ", ".join(re.search(r"\w+$", field)[0] for field in fields)
    parameters = f"&(const {struct}_params){{{names}}}" if fields else "NULL"
    return f'SIM_EXPORT {signature} __asm__("{symbol}");\n{signature}\n{{\n    return {call(parameters)};\n}}'


def thunk(result, name, struct):
    return (
        f"{result} sim_{name}(const {struct}_params *);\n"
        f"static {result} run_{name}(const void *call)\n{{\n    return sim_{name}(call);\n}}"
    )


def driver(folders, source):
    signatures = read_signatures(read_header(folders, "generated_cuda_meta.h"))
    ids = dict(re.findall(r"TRACE_CBID_(cu\w+) += (\d+)", read_header(folders, "cupti_driver_cbid.h")))
    typedefs = read_header(folders, "cudaTypedefs.h")
    rows = []
    yield '#include "driver/driver.h"'
    for name, rules in re.findall(r"^SIM_API\((\w+),\s*([^)]*)\)", source, re.M):
        base, revision = re.fullmatch(r"(\w+?)(?:_v(\d))?", name).groups("1")
        versions = sorted({int(version) for version in re.findall(rf"\*PFN_{base}_v(\d+)\)", typedefs)})
        since, until = (versions + [NEVER])[int(revision) - 1 :][:2]
        guard = f"#if SIM_DRIVER_VERSION >= {since}"
        yield f"{guard}\n{thunk('CUresult', name, name)}"
        for symbol in filter(ids.__contains__, (name, name + "_ptsz", name + "_ptds")):
            yield f"static const struct sim_entry row_{symbol};"
            call = f"sim_dispatch(&row_{symbol}, {{}})".format
            yield entry_point("CUresult", symbol, name, signatures.get(name, []), call)
            size = f"sizeof({name}_params)" if name in signatures else 0
            yield (
                f'static const struct sim_entry row_{symbol} = {{"{symbol}", "{base}", '
                f"(void *)entry_{symbol}, run_{name}, {size}, {ids[symbol]}, {rules}, "
                f"{since}, {until}, {int(symbol != name)}}};"
            )
            rows.append(f"{guard}\n    &row_{symbol},\n#endif")
        yield "#endif"
    yield "const int sim_driver_version = SIM_DRIVER_VERSION;"
    yield "const struct sim_entry *const sim_entries[] = {\n" + "\n".join(rows) + "\n    NULL};"


def runtime(folders, source):
    signatures = read_signatures(read_header(folders, "generated_cuda_runtime_api_meta.h"))
    yield '#include "runtime/runtime.h"'
    for struct, needs in re.findall(r"^SIM_RUNTIME_API\((\w+),\s*([^)]*)\)", source, re.M):
        name = struct.rsplit("_v", 1)[0]
        yield thunk("CUresult", struct, struct)
        twins = {key.rsplit("_v", 1)[0] for key in signatures if key.startswith(name + "_pt")}
        for symbol in (name, *sorted(twins)):
            call = f"sim_runtime_dispatch(run_{struct}, {{}}, {needs}, {int(symbol != name)})".format
            yield entry_point("cudaError_t", symbol, struct, signatures.get(struct, []), call)


if __name__ == "__main__":
    library, output, include_path, *sources = sys.argv[1:]
    text = "\n".join(Path(source).read_text() for source in sources)
    parts = {"driver": driver, "runtime": runtime}[library](include_path.split(":"), text)
    Path(output).write_text("/* Written by generate.py. */\n" + "\n".join(parts) + "\n")
