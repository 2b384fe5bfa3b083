# Split, merge and reorder change the loops and never the values: follow each loop axis back to the root.
import torch
from nvfuser_direct import FusionDefinition, DataType

with FusionDefinition() as fd:
    x = fd.define_tensor(shape=[3, 5, 10], contiguity=[True, True, True], dtype=DataType.Float)
    y = fd.ops.neg(x)
    fd.add_output(y)

    y.split(2, 4)      # [3, 5, 3, 4]: 3 x 4 overshoots 10, so the kernel tests the index
    y.merge(0, 1)      # [15, 3, 4]
    y.reorder({1: 0})  # [3, 15, 4]

fd.manual_execute([torch.randn(3, 5, 10, device='cuda')])
