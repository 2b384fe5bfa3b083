# Inlining stops at an axis that is reduced and then needed again: the whole row must outlive its sum.
import torch
from nvfuser_direct import FusionDefinition, DataType, ParallelType

with FusionDefinition() as fd:
    x = fd.define_tensor(shape=[10, 7], contiguity=[True, True], dtype=DataType.Float)
    weight = fd.ops.exp(x)
    total = fd.ops.sum(weight, dims=[1])
    spread = fd.ops.broadcast(total, is_broadcast_dim=[False, True])
    share = fd.ops.div(weight, spread)
    fd.add_output(share)

    share.split(0, 4)               # [3, 4, 7]
    fd.sched.transform_like(share)  # reaches total through weight, which keeps both axes
    share.axis(0).parallelize(ParallelType.grid_x)
    share.axis(1).parallelize(ParallelType.block_x)
    fd.sched.parallelize_like(share)
    fd.sched.inline_most()          # weight stops at 2 and keeps 7 values

fd.manual_execute([torch.randn(10, 7, device='cuda')])
