# The two row sums could share a kernel, but the grand total needs the first, and the second needs the grand total.
# One kernel would have to run both before and after it. `--no-cut shares` moves a cut, and saves none.
import torch
from nvfuser_direct import FusionDefinition, DataType

with FusionDefinition() as fd:
    x = fd.define_tensor(shape=[-1, -1], contiguity=True, dtype=DataType.Float)
    row_totals = fd.ops.sum(x, dims=[1], keepdim=True)
    shares = fd.ops.div(x, row_totals)
    grand_total = fd.ops.sum(shares, dims=[0, 1], keepdim=True)
    weighted = fd.ops.div(shares, grand_total)
    row_weights = fd.ops.sum(weighted, dims=[1], keepdim=True)
    balance = fd.ops.mul(row_weights, row_totals)
    fd.add_output(balance)

fd.execute([torch.testing.make_tensor((48, 256), dtype=torch.float32, device="cuda", low=0.5, high=1.5)])
