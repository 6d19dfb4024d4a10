"""For tools/gpu-check: `cases.py NAME a|b` trains on a GPU in one way, and prints its result as JSON.

Each case is told whether it is the second run. training_checks.py has what `diff` must say of the pair.
"""

import contextlib
import hashlib
import io
import json
import sys
from collections.abc import Callable, Iterable
from typing import Any

import torch
import torch.nn.functional as F
import torch.utils.checkpoint
from torch import nn
from torch.nn.attention import SDPBackend, sdpa_kernel

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
STEPS = 4


def layers(*middle: Any) -> Any:
    return nn.Sequential(nn.Linear(256, 512), *middle, nn.GELU(), nn.Linear(512, 256)).to(DEVICE)


def batches(*shape: int) -> list[Any]:
    return [torch.randn(shape or (64, 256)).to(DEVICE) for _ in range(STEPS)]


def train(model: Any, data: Iterable[Any], forward: Any = None, optimizer: Any = None) -> Any:
    optimizer = optimizer or torch.optim.Adam(model.parameters(), lr=0.01)
    for batch in data:
        loss = (forward or model)(batch).float().square().mean()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        print(loss.item(), file=sys.stderr)
    return model


def attention(backend: Any, dropout: float = 0.1) -> Any:
    model = nn.Linear(128, 384).to(DEVICE)

    def forward(x: Any) -> Any:
        with torch.autocast(DEVICE, torch.bfloat16), sdpa_kernel(backend):
            q, k, v = (part.unflatten(2, (2, 64)).transpose(1, 2) for part in model(x).split(128, 2))
            return F.scaled_dot_product_attention(q, k, v, dropout_p=dropout, is_causal=True)

    return train(model, batches(2, 50, 128), forward)


def flash_attention(second: bool) -> Any:
    return attention(SDPBackend.FLASH_ATTENTION)


def efficient_attention(second: bool) -> Any:
    return attention(SDPBackend.EFFICIENT_ATTENTION)


def cudnn_attention(second: bool) -> Any:
    return attention(SDPBackend.CUDNN_ATTENTION)


def attention_backends(second: bool) -> Any:
    return attention(SDPBackend.MATH if second else SDPBackend.FLASH_ATTENTION, dropout=0)


def recurrent(second: bool) -> Any:
    model = nn.LSTM(32, 48, num_layers=2, dropout=0.2, bidirectional=True).to(DEVICE)
    return train(model, batches(9, 5, 32), lambda x: model(x)[0])


def mixed_precision(second: bool) -> Any:
    model, scaler = layers(nn.LayerNorm(512), nn.Dropout()), torch.amp.GradScaler(DEVICE, init_scale=2.0**30)
    optimizer = torch.optim.AdamW(model.parameters())
    for batch in batches() * 4:  # the first steps overflow, and are skipped
        with torch.autocast(DEVICE, torch.float16):
            loss = model(batch).float().square().mean()
        optimizer.zero_grad()
        scaler.scale(loss).backward()
        scaler.unscale_(optimizer)
        nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        scaler.step(optimizer)
        scaler.update()
    return model


def pinned_loader(second: bool) -> Any:
    model, data = layers(), torch.randn(256, 256)
    loader = torch.utils.data.DataLoader(data, 32, shuffle=True, num_workers=2 * second, pin_memory=True)
    return train(model, (batch.to(DEVICE, non_blocking=True) for batch in loader))


def side_stream(second: bool) -> Any:
    model, side = layers(), torch.cuda.Stream()

    def fetched(batch: Any) -> Any:
        with torch.cuda.stream(side):
            batch = batch.pin_memory().to(DEVICE, non_blocking=True).tanh()
        torch.cuda.current_stream().wait_stream(side)
        batch.record_stream(torch.cuda.current_stream())
        return batch

    return train(model, map(fetched, torch.randn(STEPS, 64, 256)))


def capturing(captured: bool, middle: Any = None, before_replay: Callable[[], Any] = lambda: None) -> Any:
    """Warms up, and then replays a whole step, or takes the same steps eagerly."""
    model, data, side, graph = layers(nn.Dropout()), batches(), torch.cuda.Stream(), torch.cuda.CUDAGraph()
    optimizer, slot = torch.optim.Adam(model.parameters(), capturable=True), data[0].clone()
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        train(model, data, optimizer=optimizer)
    torch.cuda.current_stream().wait_stream(side)

    def step() -> Any:
        optimizer.zero_grad()
        loss = (middle or nn.Identity())(model(slot)).square().mean()
        loss.backward()
        optimizer.step()
        return loss.detach()

    if captured:
        with torch.cuda.graph(graph):
            loss = step()
    for batch in data:
        slot.copy_(batch)
        before_replay()
        if captured:
            graph.replay()
        print((loss if captured else step()).item(), file=sys.stderr)
    return model


def captured_step(second: bool) -> Any:
    return capturing(True)


def captured_against_eager(second: bool) -> Any:
    return capturing(second)


def captured_race(second: bool) -> Any:
    groups = torch.randint(4, (8192,)).to(DEVICE)
    return capturing(True, lambda y: y.new_zeros(4, 256).index_add(0, groups, y.repeat(128, 1)))


def captured_draw(second: bool) -> Any:
    return capturing(True, before_replay=lambda: second and torch.rand(3, device=DEVICE))


def graphed_against_compiled(second: bool) -> Any:
    model = layers(nn.LayerNorm(512))
    return train(model, batches() * 2, torch.compile(model, mode="reduce-overhead" if second else "default"))


def before_flex_attention(second: bool) -> Any:
    from torch.nn.attention.flex_attention import flex_attention

    model, attend = nn.Linear(128, 384).to(DEVICE), torch.compile(flex_attention)

    def forward(x: Any) -> Any:
        y = torch.div(model(x), 2.5 if second else 2.0)
        return attend(*(part.unflatten(2, (2, 64)).transpose(1, 2) for part in y.split(128, 2)))

    return train(model, batches(2, 128, 128), forward)


def offloading(second: bool) -> Any:
    model = layers()
    return train(model, batches(4096, 256), lambda x: with_offloading(model, x) if second else model(x))


def with_offloading(model: Any, x: Any) -> Any:
    with torch.autograd.graph.save_on_cpu(pin_memory=True):
        return model(x)


def deterministic_mode(second: bool) -> Any:
    torch.use_deterministic_algorithms(True)
    return train(layers(), (torch.empty_like(batch).copy_(batch) for batch in batches()))


def two_ranks(second: bool) -> Any:
    """NCCL refuses two ranks on one GPU, and gloo does not."""
    torch.distributed.init_process_group("gloo")
    model = layers()
    torch.manual_seed(torch.distributed.get_rank())
    train(nn.parallel.DistributedDataParallel(model), batches())
    torch.distributed.barrier()
    torch.distributed.destroy_process_group()
    return model


def wrong_heads(second: bool) -> Any:
    model = nn.Sequential(nn.LayerNorm(128), nn.Linear(128, 384)).to(DEVICE)

    def forward(x: Any) -> Any:
        heads = (4, 32) if second else (2, 64)
        q, k, v = (part.unflatten(2, heads).transpose(1, 2) for part in model(x).split(128, 2))
        return F.scaled_dot_product_attention(q, k, v).transpose(1, 2).flatten(2)

    return train(model, batches(2, 50, 128), forward)


def checkpointing(second: bool) -> Any:
    model = layers(nn.Dropout())
    saving = lambda x: torch.utils.checkpoint.checkpoint(model, x, use_reentrant=False)  # noqa: E731
    return train(model, batches(), saving if second else model)


def fused_optimizer(second: bool) -> Any:
    model = layers(nn.BatchNorm1d(512))
    return train(model, batches(), optimizer=torch.optim.AdamW(model.parameters(), fused=True))


def tuned_convolutions(second: bool) -> Any:
    torch.backends.cudnn.benchmark = True
    model = nn.Sequential(nn.Conv2d(3, 32, 3), nn.BatchNorm2d(32), nn.ReLU(), nn.Conv2d(32, 32, 3))
    return train(model.to(DEVICE, memory_format=torch.channels_last), batches(8, 3, 32, 32))


def one_rank(second: bool) -> Any:
    backend = "nccl" if DEVICE == "cuda" else "gloo"
    torch.distributed.init_process_group(backend, store=torch.distributed.HashStore(), rank=0, world_size=1)
    model = train(nn.parallel.DistributedDataParallel(layers()), batches())
    torch.distributed.barrier()
    torch.distributed.destroy_process_group()
    return model


def extra_logging(second: bool) -> Any:
    model = layers()

    def forward(x: Any) -> Any:
        y = model(x)
        if second:
            print(y.norm().item(), y[0, :2].tolist(), (y > 0).nonzero().shape, file=sys.stderr)
        return y

    return train(model, batches(), forward)


def resumed(second: bool) -> Any:
    model, data, file = layers(), batches(), io.BytesIO()
    optimizer = torch.optim.Adam(model.parameters())
    train(model, data[:2], optimizer=optimizer)
    if second:
        torch.save([model.state_dict(), optimizer.state_dict()], file)
        for owner, state in zip((model, optimizer), torch.load(io.BytesIO(file.getvalue())), strict=True):
            owner.load_state_dict(state)
    return train(model, data[2:], optimizer=optimizer)


def transformers_model(second: bool) -> Any:
    import transformers

    config = transformers.GPT2Config(vocab_size=500, n_positions=64, n_embd=128, n_layer=2, n_head=2)
    model = transformers.GPT2LMHeadModel(config).to(DEVICE)
    data = torch.randint(500, (STEPS, 4, 40)).to(DEVICE)
    return train(model, data, torch.autocast(DEVICE, torch.bfloat16)(lambda x: model(x, labels=x).loss))


def torchvision_model(second: bool) -> Any:
    import torchvision

    torch.backends.cudnn.deterministic = True
    return train(torchvision.models.resnet18().to(DEVICE), batches(8, 3, 64, 64))


def doubling() -> Any:
    import triton
    import triton.language as tl

    globals()["tl"] = tl  # where Triton looks for it

    def double(source, target, count, BLOCK: tl.constexpr):  # type: ignore[no-untyped-def]  # noqa: ANN001, ANN202
        at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
        tl.store(target + at, 2 * tl.load(source + at, at < count), at < count)

    def doubled(x: Any) -> Any:
        y = torch.empty_like(x)
        kernel[(triton.cdiv(x.numel(), 256),)](x, y, x.numel(), 256)
        return y

    kernel = triton.jit(double)
    return doubled


def own_triton_kernel(second: bool) -> Any:
    return train(layers(), map(doubling(), batches(63, 256)))


def before_own_triton_kernel(second: bool) -> Any:
    doubled = torch.compile(doubling())
    return train(layers(), (doubled(torch.div(x, 2.5 if second else 2.0)) for x in batches(63, 256)))


def profiled(second: bool) -> Any:
    model = train(layers(), batches())
    with torch.profiler.profile():
        train(model, batches())
    return train(model, batches())


def scattering(compiled: bool) -> Any:
    model, groups = layers(), torch.randint(4, (8192,)).to(DEVICE)

    def pool(y: Any) -> Any:
        return y.new_zeros(4, 256).index_add(0, groups, y)

    chosen = torch.compile(pool) if compiled else pool
    return train(model, batches(8192, 256), lambda x: chosen(model(x)))


def racing_index_add(second: bool) -> Any:
    return scattering(compiled=False)


def compiled_scatter(second: bool) -> Any:
    return scattering(compiled=True)


def compiled_against_eager(second: bool) -> Any:
    model = nn.Sequential(nn.LayerNorm(256), layers()).to(DEVICE)
    return train(model, batches(), torch.compile(model) if second else model)


def tensor_float(second: bool) -> Any:
    torch.set_float32_matmul_precision("high" if second else "highest")
    return train(layers(), batches())


def extra_draw(second: bool) -> Any:
    model = train(layers(nn.Dropout()), batches())
    if second:
        torch.rand(3, device=DEVICE)
    return train(model, batches())


def other_rate(second: bool) -> Any:
    model = layers()
    return train(model, batches(), optimizer=torch.optim.Adam(model.parameters(), 0.02 if second else 0.01))


def unwritten_memory(second: bool) -> Any:
    model, offset = layers(), torch.empty(256, device=DEVICE)
    return train(model, batches(), lambda x: model(x) + offset)


def index_out_of_range(second: bool) -> Any:
    data = torch.randint(10, (STEPS, 8))
    data[2, 0] = 10
    return train(nn.Embedding(10, 16).to(DEVICE), data.to(DEVICE))


def leave_leftovers(value: float) -> None:
    """In both of the allocator's pools, so that bytes which nothing writes differ between the runs."""
    blocks = [torch.full((size,), value, device=DEVICE) for size in (*[1 << 18] * 16, 1 << 25)]
    blocks.clear()


def main() -> None:
    case: Callable[[bool], Any] = globals()[sys.argv[1]]
    second = sys.argv[2] == "b"
    leave_leftovers(1.5 if second else 0.25)
    torch.manual_seed(0)
    try:
        with contextlib.redirect_stdout(sys.stderr):
            model = case(second)
    except ModuleNotFoundError as error:
        print(json.dumps({"missing": error.name}))
        return
    state = hashlib.sha256()
    for tensor in model.state_dict().values():
        state.update(tensor.cpu().contiguous().numpy().tobytes())
    print(json.dumps({"result": state.hexdigest()[:16]}))


if __name__ == "__main__":
    main()
