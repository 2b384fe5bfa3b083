# A shape that a kernel computes forces a cut: that kernel runs first, and the host reads its result to size the rest.
import torch
from nvfuser_direct import FusionDefinition, DataType

with FusionDefinition() as fd:
    labels = fd.define_tensor(shape=[-1], contiguity=[True], dtype=DataType.Int)
    classes = fd.ops.add(fd.ops.max(labels, [0]), 1)
    encoded = fd.ops.one_hot(labels, 1.0, 0.0, classes, -1, DataType.Float)
    fd.add_output(encoded)

# The shape is computed anew for each call, and only then are the guards tested.
fd.execute([torch.tensor([0, 2, 1, 4, 2], dtype=torch.int64, device='cuda')])
fd.execute([torch.tensor([6, 0, 3, 3, 1, 5, 2], dtype=torch.int64, device='cuda')])
