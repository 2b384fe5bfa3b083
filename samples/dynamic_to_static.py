# shape_of folds, so full(shape_of(y)) with a static y becomes a static full, and then so does the reshape after it.
import torch
from nvfuser_direct import FusionDefinition, DataType

with FusionDefinition() as fd:
    y = fd.define_tensor(shape=[4, 6], contiguity=True, dtype=DataType.Float)
    flat = fd.define_tensor(shape=[24], contiguity=True, dtype=DataType.Float)
    sizes = fd.ops.shape_of(y)
    halves = fd.ops.full(sizes, 0.5, dtype=DataType.Float)
    folded = fd.ops.reshape(flat, fd.ops.shape_of(halves))
    result = fd.ops.mul(folded, halves)
    fd.add_output(result)

fd.execute([torch.randn(4, 6, device="cuda"), torch.randn(24, device="cuda")])
