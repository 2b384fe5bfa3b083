# Slicing a projection and splitting it into heads only changes strides, so `keys` is a view and launches nothing.
# `flat` merges dimensions that are no longer adjacent in memory, so a kernel must copy it.
import torch
from nvfuser_direct import FusionDefinition, DataType

with FusionDefinition() as fd:
    projection = fd.define_tensor(shape=[12, 96], contiguity=True, dtype=DataType.Float)
    middle = fd.ops.slice(projection, [0, 32], [12, 64])
    heads = fd.ops.reshape(middle, [12, 4, 8])
    keys = fd.ops.permute(heads, [1, 0, 2])
    flat = fd.ops.reshape(keys, [48, 8])
    fd.add_output(keys)
    fd.add_output(flat)

fd.execute([torch.randn(12, 96, device="cuda")])
