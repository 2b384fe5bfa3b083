# Slices and pads are resizes. A tensor that is read at two shifts is computed twice, so rotating halves is one kernel.
import torch
from nvfuser_direct import FusionDefinition, DataType

with FusionDefinition() as fd:
    x = fd.define_tensor(shape=[12, 64], contiguity=True, dtype=DataType.Float)
    y = fd.ops.sin(x)
    front = fd.ops.slice(y, start_indices=[0, 0], end_indices=[12, 32])
    back = fd.ops.slice(y, start_indices=[0, 32], end_indices=[12, 64])
    rotated = fd.ops.cat([fd.ops.neg(back), front], dim=1)
    trimmed = fd.ops.pad(rotated, [4, -8], 0.5)
    fd.add_output(trimmed)

fd.execute([torch.randn(12, 64, device="cuda")])
