"""The binding silences PyTorch's events inside a kernel. Nothing else may notice, and nothing may be lost."""

import pytest

pytestmark = pytest.mark.warm

VERSIONS = ["shell", pytest.param("oldest", marks=pytest.mark.long)]
PREAMBLE = """
    import collections
    import threading
    import torch

    torch.manual_seed(0)
    x = torch.randn(4)
    library = torch.library.Library("test", "DEF")

    def inside_a_kernel(work):
        def kernel(x):
            work()
            return x.sin()

        library.define(f"{work.__name__}(Tensor x) -> Tensor")
        library.impl(work.__name__, kernel, "CPU")
        return getattr(torch.ops.test, work.__name__)(x)
"""


@pytest.fixture(params=VERSIONS)
def record(request):
    """Returns what the script prints, which recording must not change, and the kernels after the first."""
    shell = request.getfixturevalue(request.param)

    def run(text):
        script = shell.write("train.py", PREAMBLE + text)
        printed = shell.record("a", "python", script).stdout
        assert printed == shell.run("python", script).stdout
        events = shell.show("a", "--step", "0")["events"]
        return printed, [event["name"] for event in events if event["kind"] == "kernel"][1:]

    return run


def test_the_profiler_sees_inside_kernels_whenever_it_starts(record):
    printed, kernels = record("""
    def report(profile):
        print(sorted(collections.Counter(event.name for event in profile.function_events).items()))

    def quiet():
        x.cos()

    with torch.autograd.profiler.profile(record_shapes=True) as around:
        inside_a_kernel(quiet)
    report(around)

    late = torch.autograd.profiler.profile()

    def starts():
        late.__enter__()
        x.tanh()

    inside_a_kernel(starts)
    x.exp()
    late.__exit__(None, None, None)
    report(late)
    x.neg()
    """)
    around, late = printed.splitlines()
    assert "('aten::cos', 1)" in around
    assert all(f"('aten::{name}', 1)" in late for name in ("tanh", "sin", "exp"))
    assert kernels == ["test::quiet", "test::starts", "aten::exp", "aten::neg"]


def test_recording_goes_on_after_whatever_a_kernel_does(record):
    printed, kernels = record("""
    def throws():
        raise ValueError

    for failure in (lambda: inside_a_kernel(throws), lambda: x.add_(x.expand(2, 4))):
        try:
            failure()
        except (ValueError, RuntimeError) as error:
            print(type(error).__name__)
    x.exp_()

    def differentiates():
        with torch.enable_grad():
            torch.ones(2, requires_grad=True).backward(torch.ones(2))

    def has_a_thread():
        thread = threading.Thread(target=x.cos)
        thread.start()
        thread.join()

    def stops_observers():
        torch.autograd._enable_record_function(False)

    inside_a_kernel(differentiates)
    inside_a_kernel(has_a_thread)
    inside_a_kernel(stops_observers)
    x.tanh()
    torch.autograd._enable_record_function(True)
    x.neg()
    """)
    assert printed.split() == ["ValueError", "RuntimeError"]
    inner = ["test::differentiates", "aten::cos", "test::has_a_thread", "test::stops_observers"]
    assert kernels == ["aten::exp_", *inner, "aten::neg"]


@pytest.mark.parametrize("version", VERSIONS)
def test_a_custom_op_is_blamed_for_what_it_writes_behind_pytorchs_back(request, version):
    shell = request.getfixturevalue(version)
    script = shell.write(
        "train.py",
        """
        import ctypes
        import os
        import torch

        @torch.library.custom_op("mine::extension", mutates_args=())
        def extension(x: torch.Tensor) -> torch.Tensor:
            result = torch.empty_like(x)
            ctypes.memset(result.data_ptr(), int(os.environ["BYTE"]), result.nbytes)
            return result

        extension.register_autograd(lambda context, gradient: 2 * gradient)
        weight = torch.ones(4, requires_grad=True)
        loss = extension(weight.sin()).cos().sum()
        loss.backward()
        print(loss.item(), weight.grad.tolist())
        """,
    )
    for name, byte in (("a", "63"), ("b", "64")):
        printed = shell.record(name, "python", script, env={"BYTE": byte}).stdout
    assert printed == shell.run("python", script, env={"BYTE": "64"}).stdout
    first = shell.diff()["first"]
    assert first["a"]["kernel"] == first["b"]["kernel"] == "mine::extension"


GREENLETS = """
    import os
    import greenlet

    main = greenlet.getcurrent()

    class Lazy(torch.Tensor):
        __torch_function__ = torch._C._disabled_torch_function_impl

        @classmethod
        def __torch_dispatch__(cls, function, types, arguments, keywords=None):
            main.switch()
            return torch.ones(4)

    def pause():
        main.switch()

    def negate(tensor):
        return torch.neg(tensor)

    print(x.sum().item())
    if os.environ["YIELDS"] == "in a subclass":
        paused = greenlet.greenlet(negate)
        paused.switch(torch.Tensor._make_wrapper_subclass(Lazy, (4,)))
        greenlet.greenlet(negate).switch(x)
    else:
        inside = os.environ["YIELDS"] == "in a kernel"
        paused = greenlet.greenlet(inside_a_kernel if inside else lambda work: work())
        paused.switch(pause)
    print((x * float(os.environ["FACTOR"])).sum().item())
    paused.switch()
"""


@pytest.mark.parametrize(
    "yields, factor, verdict",
    [("in a subclass", "3", "diverged"), ("in a kernel", "3", "inconclusive"), ("outside", "2", "identical")],
)
def test_a_greenlet_that_yields_hides_no_difference(shell, yields, factor, verdict):
    pytest.importorskip("greenlet")
    script = shell.write("train.py", PREAMBLE + GREENLETS)
    shell.record("a", "python", script, env={"YIELDS": yields, "FACTOR": "2"})
    shell.record("b", "python", script, env={"YIELDS": yields, "FACTOR": factor})
    assert shell.diff()["verdict"] == verdict
