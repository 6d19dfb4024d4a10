"""warm_call.py SOCKET VARIABLES ARGUMENT... has warm_python.py run a script, if it can stand in for Python.

VARIABLES is what `startup_variables` gave for that server's environment.
"""

import json
import os
import re
import socket
import sys

# These are read as Python or PyTorch starts. The server makes up for the exceptions.
AT_STARTUP = re.compile(
    r"(?!(PYTHONPATH|OMP_NUM_THREADS|MALLOC_PERTURB_|CUDA_INJECTION64_PATH)$)"
    r"(PYTHON|G?OMP_|MKL_|ATEN_|MALLOC_|LD_|TORCH|TRITON|CUDA|(ONE)?DNNL?_)"
)


def startup_variables(environment):
    return json.dumps(sorted(item for item in environment.items() if AT_STARTUP.match(item[0])))


def main(path, variables, *arguments):
    if not arguments or arguments[0].startswith("-") or startup_variables(os.environ) != variables:
        os.execv(sys.executable, [sys.executable, *arguments])
    call = {"folder": os.getcwd(), "environment": dict(os.environ), "arguments": arguments}
    with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as server:
        server.connect(path)
        socket.send_fds(server, [json.dumps(call).encode()], [0, 1, 2])
        status = int(server.recv(16))
    sys.exit(status if status >= 0 else 128 - status)


if __name__ == "__main__":
    main(*sys.argv[1:])
