# Strided views need no copy: SwiGLU reads the two halves of one projection through their strides.
import torch
from nvfuser import FusionDefinition, DataType

def nvfuser_fusion_id0(fd : FusionDefinition) -> None :
    T0 = fd.define_tensor(shape=[2, 45, 1376], contiguity=[True, False, True], dtype=DataType.BFloat16, is_cpu=False, stride_order=[2, 1, 0])
    T1 = fd.define_tensor(shape=[2, 45, 1376], contiguity=[True, False, True], dtype=DataType.BFloat16, is_cpu=False, stride_order=[2, 1, 0])
    T2 = fd.ops.cast(T0, dtype=DataType.Float)
    T3 = fd.ops.neg(T2)
    T4 = fd.ops.exp(T3)
    S5 = fd.define_scalar(1.00000, dtype=DataType.Double)
    T6 = fd.ops.add(S5, T4)
    T7 = fd.ops.reciprocal(T6)
    T8 = fd.ops.mul(T2, T7)
    T9 = fd.ops.cast(T1, dtype=DataType.Float)
    T10 = fd.ops.mul(T8, T9)
    T11 = fd.ops.cast(T10, dtype=DataType.BFloat16)
    fd.add_output(T11)

with FusionDefinition() as fd:
    nvfuser_fusion_id0(fd)

inputs = [
    torch.randn(246304, dtype=torch.bfloat16, device='cuda:0').as_strided((2, 45, 1376), (123840, 2752, 1)),
    torch.randn(247680, dtype=torch.bfloat16, device='cuda:0').as_strided((2, 45, 1376), (123840, 2752, 1), 1376),
]
fd.execute(inputs)
