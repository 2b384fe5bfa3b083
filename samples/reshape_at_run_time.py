# A reshape is merges and splits, and which ones is known only with the inputs: here [6, 35] becomes [6, 5, 7].
import torch
from nvfuser_direct import FusionDefinition, DataType

with FusionDefinition() as fd:
    x = fd.define_tensor(shape=[-1, -1], contiguity=True, dtype=DataType.Float)
    heads = fd.define_scalar(DataType.Int)
    squashed = fd.ops.tanh(x)
    by_head = fd.ops.reshape(squashed, new_shape=[x.size(0), heads, -1])
    totals = fd.ops.sum(by_head, dims=[2])
    fd.add_output(totals)

fd.execute([torch.randn(6, 35, device="cuda"), 5])
