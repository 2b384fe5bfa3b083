# The softmax gradient y * (g - sum(g * y)) broadcasts a reduction back over its own operands.
import torch
from nvfuser_direct import FusionDefinition, DataType

def nvfuser_fusion(fd : FusionDefinition) -> None :
    tv0 = fd.define_tensor(shape=[3, 8, 60, 264], contiguity=[True, True, True, True], dtype=DataType.BFloat16, is_cpu=False)
    tv1 = fd.define_tensor(shape=[3, 8, 60, 264], contiguity=[True, True, True, True], dtype=DataType.BFloat16, is_cpu=False)
    tv2 = fd.ops.cast(tv0, dtype=DataType.Float)
    tv3 = fd.ops.cast(tv1, dtype=DataType.Float)
    tv4 = fd.ops.mul(tv2, tv3)
    tv5 = fd.ops.sum(tv4, dims=[3], keepdim=False, dtype=DataType.Null)
    tv6 = fd.ops.broadcast_in_dim(tv5, shape=[3, 8, 60, 1], broadcast_dims=[0, 1, 2])
    tv7 = fd.ops.broadcast_in_dim(tv6, shape=[3, 8, 60, 264], broadcast_dims=[0, 1, 2, 3])
    tv8 = fd.ops.sub(tv2, tv7)
    tv9 = fd.ops.mul(tv3, tv8)
    tv10 = fd.ops.cast(tv9, dtype=DataType.BFloat16)
    fd.add_output(tv10)

with FusionDefinition() as fd:
    nvfuser_fusion(fd)

inputs = [
    torch.testing.make_tensor((3, 8, 60, 264), dtype=torch.bfloat16, device='cuda:0', low=-8.0, high=8.0),
    torch.testing.make_tensor((3, 8, 60, 264), dtype=torch.bfloat16, device='cuda:0', low=0.0, high=0.0078125),
]
fd.execute(inputs)
