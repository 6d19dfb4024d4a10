"""Does all that a recorder could trip over, with no optimizer, and prints a digest of the results."""

import hashlib
import io
import threading
import warnings

import torch
import torch.nn.functional as F
from torch import nn
from torch.utils.checkpoint import checkpoint
from torch.utils.flop_counter import FlopCounterMode

warnings.simplefilter("ignore")
torch.manual_seed(0)
results = []
x = torch.randn(6, 6)

sparse = x.relu().to_sparse()
results += [torch.sparse.mm(sparse, x), (x.relu().to_sparse_csr() @ x), (sparse * 2).to_dense()]
quantized = torch.quantize_per_tensor(x, 0.1, 3, torch.qint8)
results += [quantized.relu().dequantize(), torch.quantize_per_tensor(x, 0.1, 3, torch.quint4x2).dequantize()]
for layout in (torch.strided, torch.jagged):
    results += (torch.nested.nested_tensor([x[:2], x[:5]], layout=layout) * 2).unbind()
results.append((x.to_mkldnn() + x.to_mkldnn()).to_dense())
assert (nn.Linear(6, 2, device="meta")(x.to("meta")) + 1).is_meta
with torch._subclasses.FakeTensorMode():
    assert (torch.ones(3) @ torch.ones(3, 2)).shape == (2,)

results += [torch.vmap(torch.dot)(x, x), torch.func.grad(lambda v: v.sin().sum())(x)]
results.append(torch.func.functionalize(lambda v: v.clone().add_(1))(x))
results.append(torch.view_as_real(torch.complex(x, x).conj() * (1 + 2j)))
results += [x[:0] * 2, x.to(torch.float8_e4m3fn).float(), x.expand(10**6, 10**6, 6, 6)[[1], [2]]]
with torch.inference_mode(), FlopCounterMode(display=False):
    results.append(F.linear(x, x))
with torch.profiler.profile() as profile:
    results.append(x.cos())
assert "aten::cos" in [event.name for event in profile.events()]
try:
    x @ torch.ones(5)
except RuntimeError as error:
    assert "size mismatch" in str(error)
freed = x.clone()
freed.untyped_storage().resize_(0)
results.append(torch.zeros_like(freed))
torch.save(x + 1, io.BytesIO())


class Double(torch.autograd.Function):
    @staticmethod
    def forward(ctx, value):
        return value * 2

    @staticmethod
    def backward(ctx, gradient):
        return gradient * 2


weight = nn.Parameter(torch.randn(20, 2, 5))
targets = torch.randint(1, 5, (2, 3))
hidden = F.rrelu(
    checkpoint(lambda v: Double.apply(v).sin().cos(), weight, use_reentrant=False), training=True
)
F.ctc_loss(hidden.log_softmax(2), targets, [20, 12], [3, 2]).backward()
results.append(weight.grad)
padded = nn.TransformerEncoder(nn.TransformerEncoderLayer(8, 2, 8, batch_first=True), 1).eval()
with torch.no_grad():
    results.append(padded(torch.randn(1, 3, 8), src_key_padding_mask=torch.tensor([[False, False, True]])))

thread = threading.Thread(target=lambda: results.append(torch.erfinv(x.tanh())))
thread.start()
thread.join()

print(hashlib.sha256(b"".join(result.detach().numpy().tobytes() for result in results)).hexdigest())
