"""Layers of real networks, each written twice: as a fusion for fusestep, and in PyTorch.

A fusion's source is copied into a script, which fusestep interprets; `DataType` is that script's.
"""

import inspect
from collections.abc import Callable
from dataclasses import dataclass

import torch
import torch.nn.functional as F

DataType = None


def up(fd, x):
    return fd.ops.cast(x, DataType.Float)


def down(fd, x):
    return fd.ops.cast(x, DataType.BFloat16)


def row_softmax(fd, x):
    e = fd.ops.exp(x - fd.ops.max(x, dims=[-1], keepdim=True))
    return e * fd.ops.reciprocal(fd.ops.sum(e, dims=[-1], keepdim=True))


def bias_gelu(fd, x, bias):
    y = up(fd, x) + up(fd, bias)
    return [down(fd, 0.5 * y * (1.0 + fd.ops.tanh(0.797885 * (y + 0.044715 * (y * y * y)))))]


def torch_bias_gelu(x, bias):
    return F.gelu(x + bias, approximate="tanh")


def swiglu(fd, gate, value):
    g = up(fd, gate)
    return [down(fd, g * fd.ops.reciprocal(1.0 + fd.ops.exp(-g)) * up(fd, value))]


def torch_swiglu(gate, value):
    return F.silu(gate) * value


def rotary_embedding(fd, x, cos, sin):
    ends = [x.size(0), x.size(1), x.size(2)]
    first = fd.ops.slice(x, [0, 0, 0, 0], ends + [64])
    second = fd.ops.slice(x, [0, 0, 0, 64], ends + [128])
    turned = fd.ops.cat([down(fd, -up(fd, second)), first], dim=-1)
    return [down(fd, up(fd, x) * up(fd, cos) + up(fd, turned) * up(fd, sin))]


def torch_rotary_embedding(x, cos, sin):
    return x * cos + torch.cat([-x[..., 64:], x[..., :64]], dim=-1) * sin


def softmax(fd, x):
    return [down(fd, row_softmax(fd, up(fd, x)))]


def torch_softmax(x):
    return torch.softmax(x, dim=-1)


def masked_softmax(fd, x, bias, place):
    columns = fd.ops.iota(x.size(-1), 0, 1, DataType.Int)
    visible = fd.ops.ge(fd.ops.broadcast(place, [False, True]), columns)
    scores = fd.ops.where(visible, up(fd, x) * 0.125 + up(fd, bias), float("-inf"))
    return [down(fd, row_softmax(fd, scores))]


def torch_masked_softmax(x, bias, place):
    visible = place[:, None] >= torch.arange(x.size(-1), device=x.device)
    return torch.softmax(torch.where(visible, x * 0.125 + bias, float("-inf")), dim=-1)


def softmax_backward(fd, grad, y):
    g = up(fd, grad)
    p = up(fd, y)
    return [down(fd, p * (g - fd.ops.sum(g * p, dims=[-1], keepdim=True)))]


def torch_softmax_backward(grad, y):
    return torch.ops.aten._softmax_backward_data(grad, y, -1, y.dtype)


def layer_norm_forward(fd, x, weight, bias):
    wide = up(fd, x)
    variance, mean = fd.ops.var_mean(wide, dims=[-1], correction=0, keepdim=True)
    scale = fd.ops.rsqrt(variance + 1e-5)
    return [down(fd, (wide - mean) * scale * up(fd, weight) + up(fd, bias)), mean, scale]


def torch_layer_norm_forward(x, weight, bias):
    return torch.native_layer_norm(x, weight.shape, weight, bias, 1e-5)


def layer_norm_backward(fd, grad, x, weight, mean, scale):
    g = up(fd, grad)
    normed = (up(fd, x) - mean) * scale
    inner = g * up(fd, weight)
    shift = fd.ops.sum(inner, dims=[1], keepdim=True) + normed * fd.ops.sum(inner * normed, dims=[1], keepdim=True)
    share = fd.ops.reciprocal(fd.ops.cast(x.size(1), DataType.Double))
    sums = [down(fd, fd.ops.sum(each, dims=[0])) for each in [g * normed, g]]
    return [down(fd, (inner - shift * share) * scale)] + sums


def torch_layer_norm_backward(grad, x, weight, mean, scale):
    return torch.ops.aten.native_layer_norm_backward(grad, x, weight.shape, mean, scale, weight, weight, [True] * 3)


def rms_norm_forward(fd, x, weight):
    wide = up(fd, x)
    share = fd.ops.reciprocal(fd.ops.cast(x.size(1), DataType.Double))
    scale = fd.ops.rsqrt(fd.ops.sum(wide * wide, dims=[1], keepdim=True) * share + 1e-6)
    return [down(fd, wide * scale * up(fd, weight)), scale]


def torch_rms_norm_forward(x, weight):
    return torch.ops.aten._fused_rms_norm(x, weight.shape, weight, 1e-6)


def rms_norm_backward(fd, grad, x, weight, scale):
    g = up(fd, grad)
    wide = up(fd, x)
    inner = g * up(fd, weight)
    share = fd.ops.reciprocal(fd.ops.cast(x.size(1), DataType.Double))
    pull = fd.ops.sum(inner * wide, dims=[1], keepdim=True) * scale * scale * scale * share
    return [down(fd, inner * scale - wide * pull), down(fd, fd.ops.sum(g * (wide * scale), dims=[0]))]


def torch_rms_norm_backward(grad, x, weight, scale):
    g, wide = grad.float(), x.float()
    inner = g * weight.float()
    pull = (inner * wide).mean(1, keepdim=True) * scale**3
    return (inner * scale - wide * pull).bfloat16(), (g * wide * scale).sum(0).bfloat16()


def batch_norm_training(fd, x, weight, bias, running_mean, running_variance):
    wide = up(fd, x)
    variance, mean = fd.ops.var_mean(wide, dims=[0, 2, 3], correction=0)
    scale = fd.ops.rsqrt(variance + 1e-5)
    fd.add_output(running_mean * 0.9 + mean * 0.1, running_mean)
    fd.add_output(running_variance * 0.9 + variance * 0.1, running_variance)
    m, s, w, b = [fd.ops.broadcast(each, [True, False, True, True]) for each in [mean, scale, weight, bias]]
    y = down(fd, (wide - m) * s * up(fd, w) + up(fd, b))
    return [fd.ops.stride_order(y, [3, 0, 2, 1]), mean, scale]


def torch_batch_norm_training(x, weight, bias, running_mean, running_variance):
    return F.batch_norm(x, running_mean, running_variance, weight.float(), bias.float(), training=True)


def cross_entropy_loss(fd, logits, labels):
    x = up(fd, logits)
    top = fd.ops.max(x, dims=[1], keepdim=True)
    total = fd.ops.log(fd.ops.sum(fd.ops.exp(x - top), dims=[1], keepdim=True)) + top
    counts = fd.ops.ge(labels, 0)
    chosen = fd.ops.take_along_axis(logits, fd.ops.broadcast(fd.ops.where(counts, labels, 0), [False, True]), dim=1)
    losses = fd.ops.where(counts, fd.ops.squeeze(total - up(fd, chosen), dims=[1]), 0.0)
    return [fd.ops.sum(losses, dims=[0]) / up(fd, fd.ops.sum(counts, dims=[0])), total]


def torch_cross_entropy_loss(logits, labels):
    return F.cross_entropy(logits.float(), labels)


def transpose_add(fd, x, y):
    return [down(fd, up(fd, x) + up(fd, fd.ops.permute(y, [1, 0])))]


def torch_transpose_add(x, y):
    return x + y.t()


def row_sum(fd, x):
    return [fd.ops.sum(up(fd, x), dims=[1])]


def torch_row_sum(x):
    return x.sum(1, dtype=torch.float32)


def column_sum(fd, x):
    return [fd.ops.sum(up(fd, x), dims=[0])]


def torch_column_sum(x):
    return x.sum(0, dtype=torch.float32)


@dataclass
class Case:
    fusion: Callable
    size: str
    inputs: list[str]  # Python expressions, which both sides evaluate.

    @property
    def name(self):
        return f"{self.fusion.__name__}-{self.size}"

    @property
    def in_torch(self):
        return globals()["torch_" + self.fusion.__name__]

    def script(self):
        sources = [inspect.getsource(each) for each in (up, down, row_softmax, self.fusion)]
        return "\n".join(
            [
                "import torch",
                "from nvfuser_direct import FusionDefinition, DataType",
                *sources,
                f"inputs = [{', '.join(self.inputs)}]",
                "with FusionDefinition() as fd:",
                f"    for output in {self.fusion.__name__}(fd, *[fd.from_pytorch(x, static_sizes=True) for x in inputs]):",
                "        fd.add_output(output)",
                "fd.execute(inputs)\n",
            ]
        )


def bf16(*sizes):
    return f"torch.randn({sizes}, dtype=torch.bfloat16, device='cuda')"


def positive(*sizes):
    return f"torch.rand({sizes}, device='cuda')"


def cases(rows, columns):
    """Every model on about `rows` x `columns` elements."""
    full, vector, per_row = bf16(rows, columns), bf16(columns), positive(rows, 1)
    halves = [f"{bf16(rows, 2 * columns)}[:, {part}]" for part in (f":{columns}", f"{columns}:")]
    heads = max(columns // 128, 1)
    queries = min(rows, 1024)
    images = f"{bf16(max(rows // 256, 1), 16, 16, columns)}.permute(0, 3, 1, 2)"
    inputs = {
        bias_gelu: [full, vector],
        swiglu: halves,
        rotary_embedding: [f"{bf16(rows // queries, queries, heads, 128)}.transpose(1, 2)", *[bf16(queries, 128)] * 2],
        softmax: [full],
        masked_softmax: [
            bf16(rows // queries, queries, columns),
            bf16(rows // queries, 1, columns),
            f"torch.randint(0, {columns}, ({queries},), device='cuda')",
        ],
        layer_norm_forward: [full, vector, vector],
        rms_norm_forward: [full, vector],
        batch_norm_training: [images, vector, vector, positive(columns), positive(columns)],
        cross_entropy_loss: [full, f"torch.randint(0, {columns}, ({rows},), device='cuda')"],
        softmax_backward: [full, full],
        layer_norm_backward: [full, full, vector, per_row, per_row],
        rms_norm_backward: [full, full, vector, per_row],
        transpose_add: [full, bf16(columns, rows)],
        row_sum: [full],
        column_sum: [full],
    }
    return [Case(fusion, f"{rows}x{columns}", each) for fusion, each in inputs.items()]
