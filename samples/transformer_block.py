# A transformer block, forward and backward. Matmuls take their casts, transposes and biases with them, heads are
# split and joined by views that need no kernel, and each layer norm's backward pass sums rows and columns at once.
# Raise `layers` to stack more blocks.
import torch
from nvfuser_direct import FusionDefinition, DataType

layers = 1
batch, tokens, heads, head_size = 2, 16, 2, 16
width = heads * head_size
hidden = 4 * width
keep = 0.9
shapes = {
    "gain1": [width], "shift1": [width], "w_qkv": [3 * width, width], "b_qkv": [3 * width],
    "w_out": [width, width], "b_out": [width], "gain2": [width], "shift2": [width],
    "w_up": [hidden, width], "b_up": [hidden], "w_down": [width, hidden], "b_down": [width],
}


def wide(x):
    return fd.ops.cast(x, dtype=DataType.Float)


def narrow(x):
    return fd.ops.cast(x, dtype=DataType.BFloat16)


def row_mean(x):
    return fd.ops.sum(x, dims=[1], keepdim=True) * (1 / width)


def column_sum(x):
    return narrow(fd.ops.sum(x, dims=[0]))


def split_heads(x):
    return fd.ops.permute(fd.ops.reshape(x, [batch, tokens, heads, head_size]), [0, 2, 1, 3])


def join_heads(x):
    return fd.ops.reshape(fd.ops.permute(x, [0, 2, 1, 3]), [batch * tokens, width])


# Each layer returns its result and a function that takes the gradient of that back to its input.
def layer_norm(x, gain, shift):
    variance, mean = fd.ops.var_mean(wide(x), dims=[1], correction=0, keepdim=True)
    rstd = fd.ops.rsqrt(variance + 1e-5)
    normed = narrow((wide(x) - mean) * rstd * wide(gain) + wide(shift))

    def backward(grad):
        unit = (wide(x) - mean) * rstd
        grad_gain = column_sum(wide(grad) * unit)
        grad_shift = column_sum(wide(grad))
        fd.add_output(grad_gain)
        fd.add_output(grad_shift)
        scaled = wide(grad) * wide(gain)
        return (scaled - row_mean(scaled) - unit * row_mean(scaled * unit)) * rstd

    return normed, backward


def linear(x, weight, bias):
    projected = fd.ops.linear(x, weight, bias)

    def backward(grad):
        grad_weight = fd.ops.matmul(fd.ops.permute(grad, [1, 0]), x)
        grad_bias = column_sum(wide(grad))
        fd.add_output(grad_weight)
        fd.add_output(grad_bias)
        grad_operand = fd.ops.matmul(grad, weight)
        return grad_operand

    return projected, backward


def attention(qkv):
    query, key, value = [
        split_heads(fd.ops.slice(qkv, [0, part * width], [batch * tokens, (part + 1) * width])) for part in range(3)
    ]
    mixed, logsumexp, seed, offset = fd.ops.sdpfa_fwd(query, key, value, None, True, None)

    def backward(grad):
        grads = fd.ops.sdpfa_bwd(split_heads(grad), query, key, value, mixed, logsumexp, None, True, seed, offset, None)
        grad_qkv = fd.ops.cat([join_heads(each) for each in grads], dim=1)
        return grad_qkv

    attended = join_heads(mixed)
    return attended, backward


def gelu(x):
    def cdf():
        return (fd.ops.erf(wide(x) * 0.7071067811865476) + 1.0) * 0.5

    def backward(grad):
        density = fd.ops.exp(wide(x) * wide(x) * -0.5) * 0.3989422804014327
        grad_gelu = narrow(wide(grad) * (cdf() + wide(x) * density))
        return grad_gelu

    activated = narrow(wide(x) * cdf())
    return activated, backward


def dropout(x):
    mask = fd.ops.lt(fd.ops.uniform(0.0, 1.0, [batch * tokens, width], dtype=DataType.Float), keep)

    def apply(y):
        dropped = narrow(wide(y) * wide(mask) * (1 / keep))
        return dropped

    return apply(x), apply


def residual(x, branch):
    y, backwards = x, []
    for layer in branch:
        y, back = layer(y)
        backwards = [back] + backwards

    def backward(grad):
        through = grad
        for back in backwards:
            through = back(through)
        grad_stream = narrow(wide(grad) + through)
        return grad_stream

    stream = narrow(wide(x) + wide(y))
    return stream, backward


def define(shape):
    return fd.define_tensor(shape=shape, contiguity=True, dtype=DataType.BFloat16)


def block(x):
    gain1, shift1, w_qkv, b_qkv, w_out, b_out, gain2, shift2, w_up, b_up, w_down, b_down = [
        define(shape) for shape in shapes.values()
    ]
    x, attention_back = residual(x, [
        lambda y: layer_norm(y, gain1, shift1), lambda y: linear(y, w_qkv, b_qkv), attention,
        lambda y: linear(y, w_out, b_out), dropout])
    x, mlp_back = residual(x, [
        lambda y: layer_norm(y, gain2, shift2), lambda y: linear(y, w_up, b_up), gelu,
        lambda y: linear(y, w_down, b_down), dropout])
    return x, [mlp_back, attention_back]


with FusionDefinition() as fd:
    x = define([batch * tokens, width])
    grad = define([batch * tokens, width])
    tape = []
    for _ in range(layers):
        x, backwards = block(x)
        tape = backwards + tape
    fd.add_output(x)
    for back in tape:
        grad = back(grad)
    fd.add_output(grad)


def draw(shape, low, high):
    return torch.testing.make_tensor(shape, dtype=torch.bfloat16, device="cuda", low=low, high=high)


inputs = [draw([batch * tokens, width], -1.0, 1.0) for _ in range(2)]
for _ in range(layers):
    for name, shape in shapes.items():
        inputs.append(draw(shape, 0.75, 1.25) if name in ("gain1", "gain2") else draw(shape, -0.2, 0.2))
fd.execute(inputs)
