"""A `python` that has imported PyTorch already, which saves some seconds in each of hundreds of runs.

`warm_python.py SOCKET` imports it once, and forks a child for each call of `warm_call.py`. The child takes
over the caller's files, folder and environment, and runs the script as Python would.

The child is no descendant of its caller, gets none of its signals, and has the addresses and the hash seed
of every other child. Tests of such things must not use it, and `tools/test --all` never does.
"""

import atexit
import ctypes
import gc
import importlib
import json
import os
import signal
import socket
import sys
import threading
import types

PRELOADED = ("numpy.random", "torch", "torch._dynamo", "torch._inductor.compile_fx")
M_PERTURB = -6  # from glibc's malloc.h


def wait_for_a_call(path):
    """Returns only in a child, with the call that it is to run."""
    with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as listener:
        listener.bind(path)
        listener.listen()
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)
        print("ready", flush=True)
        while True:
            caller, _ = listener.accept()
            if not os.fork():
                break
            caller.close()
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    with caller:
        message, files, _, _ = socket.recv_fds(caller, 1 << 20, 3)
        if child := os.fork():
            caller.send(str(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])).encode())
            os._exit(0)
    for number, file in enumerate(files):
        os.dup2(file, number)
        os.close(file)
    return json.loads(message)


def start_afresh(call):
    """Does what a new process would have done as it started."""
    os.chdir(call["folder"])
    os.environ.clear()
    os.environ.update(call["environment"])
    sys.argv, sys.orig_argv = call["arguments"], ["python", *call["arguments"]]
    ctypes.CDLL(None).mallopt(M_PERTURB, int(os.environ.get("MALLOC_PERTURB_", 0)))
    sys.modules["numpy.random"].seed()
    sys.modules["torch"].default_generator.seed()
    if threads := os.environ.get("OMP_NUM_THREADS"):
        sys.modules["torch"].set_num_threads(int(threads))
    sys.path[:1] = filter(None, os.environ.get("PYTHONPATH", "").split(os.pathsep))
    sys.modules.pop("sitecustomize", None)
    sys.modules["site"].execsitecustomize()
    sys.path.insert(0, os.path.dirname(os.path.realpath(sys.argv[0])))


def run_script():
    main = sys.modules["__main__"] = types.ModuleType("__main__")
    main.__file__ = os.path.abspath(sys.argv[0])
    with open(main.__file__, "rb") as script:
        code = compile(script.read(), main.__file__, "exec")
    exec(code, vars(main))
    return main


def leave_quickly(main):
    """Ends the script as Python would, but does not take PyTorch's modules apart, which takes a second."""
    threading._shutdown()
    atexit._run_exitfuncs()
    vars(main).clear()
    gc.collect()
    sys.stdout.flush()
    sys.stderr.flush()
    if guest := sys.modules.get("reprocheck_torch.guest"):
        guest.end_process()
    os._exit(0)


def freeze_libraries():
    """Or each child's collector would copy all those pages.

    The recorder unfreezes to find the script's tensors. That is needed only if the script froze some.
    """
    freeze, unfreeze = gc.freeze, gc.unfreeze

    def freeze_for_the_script():
        gc.unfreeze = unfreeze
        freeze()

    freeze()
    gc.freeze, gc.unfreeze = freeze_for_the_script, lambda: None


if __name__ == "__main__":
    for name in PRELOADED:
        importlib.import_module(name)
    freeze_libraries()
    start_afresh(wait_for_a_call(sys.argv[1]))
    leave_quickly(run_script())
