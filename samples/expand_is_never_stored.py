# An expanded axis is never stored: the output has stride 0 there, and a sum over it counts every repeat.
import torch
from nvfuser_direct import FusionDefinition, DataType

with FusionDefinition() as fd:
    column = fd.define_tensor(shape=[-1, 1], contiguity=[True, None], dtype=DataType.Float)
    repeats = fd.define_scalar(DataType.Int)
    squared = fd.ops.mul(column, column)
    wide = fd.ops.expand(squared, shape=[-1, repeats])
    total = fd.ops.sum(wide, dims=[1])
    fd.add_output(wide)
    fd.add_output(total)

fd.execute([torch.randn(6, 1, device="cuda"), 100])
