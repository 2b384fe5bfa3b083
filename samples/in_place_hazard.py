# Every row reads the old `average`, so the kernel that does so cannot overwrite it: one block might write before
# another has read. The new values go to a temporary, and a last kernel copies them.
import torch
from nvfuser_direct import FusionDefinition, DataType

with FusionDefinition() as fd:
    average = fd.define_tensor(shape=[-1], contiguity=True, dtype=DataType.Float)
    x = fd.define_tensor(shape=[-1, -1], contiguity=True, dtype=DataType.Float)
    centred = fd.ops.sub(x, average)
    drift = fd.ops.sum(centred, dims=[0])
    updated = fd.ops.add(average, fd.ops.mul(drift, 0.001))
    fd.add_output(centred)
    fd.add_output(updated, average)

fd.execute([torch.randn(96, device="cuda"), torch.randn(200, 96, device="cuda")])
