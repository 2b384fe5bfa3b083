# A shape may be an input: the host reads its values, and the full that it sizes fuses like any pointwise op.
import torch
from nvfuser_direct import FusionDefinition, DataType

with FusionDefinition() as fd:
    shape = fd.define_tensor(shape=[2], contiguity=True, dtype=DataType.Int)
    row = fd.define_tensor(shape=[-1], contiguity=True, dtype=DataType.Float)
    twos = fd.ops.full(shape, 2.0, dtype=DataType.Float)
    rows = fd.ops.broadcast_to(row, shape)
    result = fd.ops.mul(twos, rows)
    fd.add_output(result)

fd.execute([torch.tensor([5, 16], device="cuda"), torch.randn(16, device="cuda")])
