# Kernels are cached under guards: `run` shows which calls reuse them, and which guard fails when one does not.
import torch
from nvfuser_direct import FusionDefinition, DataType

with FusionDefinition() as fd:
    x = fd.define_tensor(shape=[-1, -1], contiguity=[True, True], dtype=DataType.Float)
    bias = fd.define_tensor(shape=[-1], contiguity=[True], dtype=DataType.Float)
    y = fd.ops.relu(fd.ops.add(x, fd.ops.broadcast(bias, [True, False])))
    fd.add_output(y)

# Compiles, with vectors of 4 elements.
fd.execute([torch.randn(8, 64, device='cuda'), torch.randn(64, device='cuda')])
# Sizes are parameters of the kernel, so only the grid changes.
fd.execute([torch.randn(50, 36, device='cuda'), torch.randn(36, device='cuda')])
# No vector divides 33, so this compiles again.
fd.execute([torch.randn(8, 33, device='cuda'), torch.randn(33, device='cuda')])
# The first kernel is still there.
fd.execute([torch.randn(3, 128, device='cuda'), torch.randn(128, device='cuda')])
