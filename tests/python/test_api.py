"""The Python package, in a process that imported PyTorch long before."""

import pytest
from support.cuda import needs_simulator, simulate
from support.shell import BUILD

pytestmark = pytest.mark.warm

START = """
import gc, os, sys, types
import numpy as np
import pytest
import torch
from torch import nn
import reprocheck

def train(seed=0, rate=0.1, workers=0):
    if seed is not None:
        torch.manual_seed(seed)
    model = nn.Sequential(nn.Linear(4, 8), nn.BatchNorm1d(8), nn.Linear(8, 1))
    optimizer = torch.optim.SGD(model.parameters(), lr=rate)
    for batch in torch.utils.data.DataLoader(torch.randn(12, 4), 4, num_workers=workers):
        loss = model(batch).square().mean()
        loss.backward()
        optimizer.step()
    return model

x = torch.randn(16, 8)
"""


@pytest.fixture
def python(shell):
    def run(text, **options):
        path = shell.write("body.py", text)
        path.write_text(START + path.read_text())
        return shell.run("python", "body.py", **options)

    return run


def test_two_stretches_of_one_process(python, shell):
    python(
        """
        plain = train()
        with reprocheck.record("a"):
            first = train()
        with reprocheck.record("b"):
            second = train()
        with reprocheck.record("c"):
            third = train(rate=0.2)
        assert all(map(torch.equal, plain.parameters(), second.parameters()))
        same, other = reprocheck.diff("a", "b", strict=True), reprocheck.diff("a", "c")
        assert (same.verdict, same.judgement, bool(same), bool(other)) == ("identical", None, True, False)
        assert same.json["notes"] == [] and other.json["first"]["cause"] == "argument"
        assert str(other).startswith("diverged at step 0") and "replay" not in str(other)
        assert "&lt;h1&gt;The runs" in other._repr_html_()

        # The first model is still alive, and must not vouch for the next.
        with reprocheck.record("d"):
            fourth = train()
            fourth[0].weight.data.numpy()[0] = 5
        assert not reprocheck.diff("a", "d")
        assert reprocheck.check(lambda: train(workers=1), runs=2)
        """
    )
    assert shell.show("a")["complete"]


def test_nothing_is_left_behind(python):
    python(
        """
        def survey():
            owners = [module for name, module in sys.modules.items() if not name.startswith("reprocheck")]
            owners += [value for module in owners for value in list(getattr(module, "__dict__", {}).values())
                       if type(value) is type or type(value) is type(torch.Tensor)]
            values = [getattr(value, "__func__", value) for owner in owners
                      for value in list(getattr(owner, "__dict__", {}).values())
                      if type(value) in (types.FunctionType, types.MethodType, staticmethod)]
            ours = [value for value in values
                    if type(value) is types.FunctionType and "reprocheck_torch" in value.__code__.co_filename]
            hooks = sys.modules["torch.optim.optimizer"]._global_optimizer_post_hooks
            names = {name for name in os.environ if name.startswith(("REPROCHECK", "PYTHONPATH", "CUDA_INJ"))}
            return (ours, len(hooks), len(gc.callbacks), hasattr(nn.Parameter, "__del__"), names,
                    list(sys.meta_path),
                    len(os.listdir("/proc/self/fd")), len(torch.serialization._package_registry))

        train()
        before = survey()
        with reprocheck.record("a"):
            assert survey()[0]
            for _ in range(4):
                torch.save(train(), "model.pt")
        with pytest.raises(ZeroDivisionError), reprocheck.record("b"):
            train(), 1 / 0
        assert survey() == before, (survey(), before)
        assert "rings" not in open("/proc/self/maps").read()
        assert "ended with an exception" in reprocheck.diff("b", "b").json["doubts"][0]
        """
    )


def test_check_says_what_to_seed_and_counts_what_is_returned(python):
    python(
        """
        assert reprocheck.check(train).verdict == "identical"
        first = reprocheck.check(lambda: train(None)).json["first"]
        assert first["cause"] == "rng-state" and first["remedy"].startswith("Seed at the start")
        calls = iter(range(100))
        for returned in (
            lambda: (x.sum(), next(calls)),
            lambda: {"loss": x.sum(), "rest": np.full(3, next(calls))},
            lambda: torch.tensor([x.sum().item(), float(next(calls))]),
            lambda: (x + 1, str(next(calls))),
            lambda: (x + 1).view(2 ** (next(calls) % 2), -1),
        ):
            assert reprocheck.check(returned, runs=2).verdict == "diverged"
        assert reprocheck.check(lambda: None, runs=2).verdict == "inconclusive"
        """
    )


def test_compare_tells_rounding_from_a_fault(python):
    python(
        """
        def attend(scale):
            scores = x @ x.T / scale
            return torch.softmax(scores, -1) @ x

        fused = lambda: nn.functional.scaled_dot_product_attention(*[x[None, None]] * 3)[0, 0]
        assert reprocheck.compare(lambda: attend(8**0.5), fused).judgement in ("rounding", "identical")
        result = reprocheck.compare(lambda: attend(8**0.5), lambda: attend(8.0))
        assert result.judgement == "beyond-rounding" and not result
        assert result.json["fault"]["sources"][0]["text"] == "scores = x @ x.T / scale"
        drop = lambda: nn.functional.dropout(x)
        assert reprocheck.compare(drop, drop).judgement == "identical"
        total = lambda: x.square().sum().item()
        assert reprocheck.compare(total, lambda: x.double().square().sum().item()).judgement == "rounding"
        assert reprocheck.compare(total, lambda: total() * 1.001).judgement == "unknown"
        assert reprocheck.compare(lambda: (x + 1, x * 2), lambda: 1 + x).judgement == "unknown"
        """
    )


def test_a_view_that_is_conjugated_or_negated_counts_by_its_values(python):
    python(
        """
        spectrum = lambda: torch.fft.rfft(x)
        fault = reprocheck.compare(spectrum, lambda: spectrum().conj()).json["fault"]
        assert fault["b"]["kernel"] == "aten::clone" and "then goes on with" in str(fault["evidence"])
        assert reprocheck.compare(lambda: spectrum().conj(), lambda: spectrum().conj_physical())
        for use in lambda z: z.imag.tolist(), lambda z: z[0, 1].item(), lambda z: torch.save(z, "z.pt"):
            for name in "abc":
                with reprocheck.record(name, force=True):
                    use(spectrum() if name == "a" else spectrum().conj())
            assert not reprocheck.diff("a", "b") and reprocheck.diff("b", "c")
        """
    )


def test_the_gradients_of_a_functions_own_model_count(python):
    python(
        """
        class Square(torch.autograd.Function):
            @staticmethod
            def forward(context, value, factor):
                context.slope = factor * value
                return value * value

            @staticmethod
            def backward(context, gradient):
                return gradient * context.slope, None

        def loss_with(square):
            loss = square(nn.Linear(8, 2)(x)).sum()
            loss.backward()
            return loss.detach()

        for factor, answers in (2, ("identical", "rounding")), (1, ("beyond-rounding",)):
            own = lambda y: Square.apply(y, factor)
            result = reprocheck.compare(lambda: loss_with(torch.square), lambda: loss_with(own))
            assert result.judgement in answers and "_functions.py" not in str(result), result
        """
    )


def test_without_a_step_the_gradients_say_whether_pieces_add_up(python):
    python(
        """
        model = nn.Sequential(nn.Linear(8, 16), nn.Tanh(), nn.Linear(16, 5))

        def backward(pieces, weight, returns):
            model.zero_grad()
            for piece in x.chunk(pieces):
                (model(piece).square().mean() * weight).backward()
            return [one.grad for one in model.parameters()] if returns else None

        for returns in False, True:
            for weight, judgement in (0.5, "rounding"), (1.0, "beyond-rounding"):
                whole, split = lambda: backward(1, 1.0, returns), lambda: backward(2, weight, returns)
                result = reprocheck.compare(whole, split)
                assert result.judgement == judgement, result
        """
    )


def test_integers_do_not_round(python):
    python(
        """
        ids = torch.randint(50000, (64, 512))

        def changed(by):
            copy = ids.clone()
            copy[0, 0] += by
            return copy

        for make in changed, lambda by: ids + (10**7 + by):
            assert reprocheck.compare(lambda: make(0), lambda: make(1)).judgement == "beyond-rounding"
        whole, by_floats = lambda: ids * 20001, lambda: (ids.float() * 20001).long()
        for pair in (whole, by_floats), (by_floats, whole):
            assert reprocheck.compare(*pair).judgement == "beyond-rounding"
        table = torch.randn(50001, 2)
        fault = reprocheck.compare(lambda: table[changed(0)], lambda: table[changed(1)]).json["fault"]
        assert fault["sources"][0]["text"] == "copy[0, 0] += by", fault
        assert reprocheck.compare(lambda: (ids + 10**7) / 3, lambda: (ids + (10**7 - 1) + 1) * (1 / 3))
        """
    )


def test_a_masks_fill_hides_no_fault(python):
    python(
        """
        hidden = torch.ones(16, 16).triu(1).bool()
        for mask in (
            lambda scores: scores.masked_fill(hidden, -1e9),
            lambda scores: (scores + hidden * torch.finfo().min).double().float(),
        ):
            def attend(scale):
                return mask(scale(x @ x.T)).softmax(-1) @ x

            third, same, other = lambda s: s / 3, lambda s: s * (1 / 3), lambda s: s * 0.5
            assert reprocheck.compare(lambda: attend(third), lambda: attend(same)).judgement == "rounding"
            fault = reprocheck.compare(lambda: attend(third), lambda: attend(other)).json["fault"]
            assert fault["a"]["kernel"] == "aten::div", fault
            result = reprocheck.compare(lambda: mask(third(x @ x.T)), lambda: mask(other(x @ x.T)))
            assert result.judgement == "unknown" and "Fill with -inf" in result.json["doubts"][0]
        """
    )


def test_a_model_that_was_compiled_before(python):
    python(
        """
        def norm(x, eps):
            return x * torch.rsqrt(x.square().mean(-1, keepdim=True) + eps)

        compiled = torch.compile(norm, dynamic=False)
        compiled(x, 1e-6)
        result = reprocheck.compare(lambda: norm(x, 1e-6), lambda: compiled(x, 1e-6))
        covered = result.json["coverage"]["b"]
        assert result and (covered["kernels"], covered["unseen"]) == (1, 0)
        result = reprocheck.compare(lambda: norm(x, 1e-1), lambda: compiled(x, 1e-6))
        assert result.json["fault"]["b"]["kernel"].startswith("cpp_fused"), result
        """
    )


def test_a_wrong_call_gets_a_clear_error(python):
    python(
        """
        def record(*arguments, **options):
            with reprocheck.record(*arguments, **options):
                x + 1

        record("a")
        for call, kind, words in [
            (lambda: record("a"), reprocheck.Error, "already exists.*force=True"),
            (lambda: record("b", data="absent"), reprocheck.Error, "cannot read the data 'absent'"),
            (lambda: record("/proc/a"), reprocheck.Error, "/proc/a"),
            (lambda: record(train), TypeError, "the folder of a run"),
            (lambda: reprocheck.diff("a", "absent"), reprocheck.Error, "cannot open the run 'absent'"),
            (lambda: reprocheck.compare("a", "a"), reprocheck.Error, "measure=True"),
            (lambda: reprocheck.compare(x, x), TypeError, "lambda: model.*got Tensor"),
            (lambda: reprocheck.check(nn.ReLU()), TypeError, "missing a required argument"),
            (lambda: reprocheck.check(train, runs=1), ValueError, "2 or more"),
            (lambda: reprocheck.check(lambda: [x, object()]), TypeError, "type object"),
            (lambda: reprocheck.check(lambda: record("c")), reprocheck.Error, "cannot be nested"),
            (lambda: reprocheck.compare(train, lambda: 1 / 0), ZeroDivisionError, "division"),
        ]:
            with pytest.raises(kind, match=words):
                call()
        record("a", force=True)
        """
    )


def test_a_process_that_dies_leaves_an_incomplete_run(python, shell):
    python('with reprocheck.record("a"):\n    train()\n    os._exit(3)\n', status=3)
    while "still being" in (done := shell.run("reprocheck", "show", "a", status=None)).stderr:
        pass
    assert done.stdout.startswith("incomplete run of"), done.stderr


def test_it_refuses_inside_a_recorded_command(shell):
    shell.write("inner.py", "import reprocheck\n\nwith reprocheck.record('b'):\n    pass\n")
    assert "being recorded already" in shell.record("a", "python", "inner.py", status=1).stderr


@needs_simulator
@pytest.mark.cold
def test_a_cuda_driver_that_has_started_already(shell):
    shell.write(
        "fill.py",
        """
        import ctypes
        import reprocheck

        cuda, context, memory = ctypes.CDLL("libcuda.so.1"), ctypes.c_void_p(), ctypes.c_uint64()
        assert not (cuda.cuInit(0) or cuda.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0))
        assert not cuda.cuCtxSetCurrent(context)
        assert not cuda.cuMemAlloc_v2(ctypes.byref(memory), ctypes.c_size_t(64))

        def fill(value):
            host = (ctypes.c_uint32 * 16)()
            assert not cuda.cuMemsetD32_v2(memory, value, ctypes.c_size_t(16))
            assert not cuda.cuMemcpyDtoH_v2(host, memory, ctypes.c_size_t(64))
            assert list(host) == [value] * 16

        for name, value in ("a", 1), ("b", 1), ("c", 2):
            with reprocheck.record(name, measure=name == "c"):
                fill(value)
            fill(7)
        """,
    )
    # PyTorch loads NVIDIA's CUPTI, which cannot work with the simulated driver.
    (cupti, *_) = (BUILD / "sim").glob("libcupti.so*")
    simulate(shell, "python", "fill.py", env={"REPROCHECK_CUPTI": str(cupti)})
    assert [shell.diff("a", other)["verdict"] for other in "bc"] == ["identical", "diverged"]
    assert shell.show("c")["kernels"] == 1 and "gpu" in shell.show("c")["environment"]
