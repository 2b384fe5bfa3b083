# expand_as borrows sizes, not values: the second kernel is told them, and neither kernel reads the lender.
import torch
from nvfuser_direct import FusionDefinition, DataType

with FusionDefinition() as fd:
    scores = fd.define_tensor(shape=[-1, -1], contiguity=True, dtype=DataType.Float)
    lender = fd.define_tensor(shape=[-1, -1], contiguity=True, dtype=DataType.Float)
    peak = fd.ops.max(scores, dims=[1], keepdim=True)
    stored = fd.ops.segment_set(peak)
    spread = fd.ops.expand_as(stored, lender)
    total = fd.ops.sum(spread, dims=[1])
    fd.add_output(total)

fd.execute([torch.randn(12, 40, device="cuda"), torch.randn(12, 300, device="cuda")])
