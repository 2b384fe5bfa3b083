# A producer that lacks an axis gets a placeholder for it, which the shared loop then promotes to the full extent.
import torch
from nvfuser_direct import FusionDefinition, DataType

with FusionDefinition() as fd:
    x = fd.define_tensor(shape=[6], contiguity=[True], dtype=DataType.Float)
    y = fd.define_tensor(shape=[6, 10], contiguity=[True, True], dtype=DataType.Float)
    scale = fd.ops.exp(x)
    column = fd.ops.broadcast(scale, is_broadcast_dim=[False, True])
    out = fd.ops.mul(column, y)
    fd.add_output(out)

    out.merge(0, 1)           # [60]
    out.split(0, 4)           # [15, 4]
    scale.compute_at(out, 1)  # [2 | 4] by its own history, but the shared loop has 15 steps

fd.manual_execute([torch.randn(6, device='cuda'), torch.randn(6, 10, device='cuda')])
