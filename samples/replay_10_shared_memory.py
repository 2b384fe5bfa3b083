# A value that one thread computes and another reads must be in shared memory, with a barrier between the two.
import torch
from nvfuser_direct import FusionDefinition, DataType, MemoryType, ParallelType

with FusionDefinition() as fd:
    x = fd.define_tensor(shape=[5, 40, 48], contiguity=[True, True, True], dtype=DataType.Float)
    tile = fd.ops.abs(x)
    out = fd.ops.permute(tile, dims=[0, 2, 1])
    fd.add_output(out)

    # Each thread writes a column of the tile and reads a row. Without the next line the schedule is refused.
    tile.set_memory_type(MemoryType.shared)
    tile.axis(2).parallelize(ParallelType.block_x)
    out.axis(2).parallelize(ParallelType.block_x)
    tile.compute_at(out, 1)  # the tile is written again in each pass, which takes a second barrier

fd.manual_execute([torch.randn(5, 40, 48, device='cuda')])
