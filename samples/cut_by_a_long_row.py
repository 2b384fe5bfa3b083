# A row of 131,072 elements does not fit on chip, so the kernel that sums it cannot also divide it. Both kernels
# widen the BFloat16 input for themselves, and only the sums cross the cut. `--cut wide` shows what that saves.
import torch
from nvfuser_direct import FusionDefinition, DataType

with FusionDefinition() as fd:
    x = fd.define_tensor(shape=[-1, -1], contiguity=True, dtype=DataType.BFloat16)
    wide = fd.ops.cast(x, dtype=DataType.Float)
    totals = fd.ops.sum(wide, dims=[1])
    spread = fd.ops.broadcast(totals, [False, True])
    shares = fd.ops.div(wide, spread)
    y = fd.ops.cast(shares, dtype=DataType.BFloat16)
    fd.add_output(y)

fd.execute([torch.testing.make_tensor((2, 131072), dtype=torch.bfloat16, device="cuda", low=0.5, high=1.5)])
