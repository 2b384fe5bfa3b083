# Each input is vectorized as far as its own layout allows: dense by 4, rows 34 apart by 2, an odd offset not at all.
import torch
from nvfuser_direct import FusionDefinition, DataType

with FusionDefinition() as fd:
    dense = fd.define_tensor(sizes=[10, 32], strides=[32, 1], dtype=DataType.Float)
    gapped = fd.define_tensor(sizes=[10, 32], strides=[34, 1], dtype=DataType.Float)
    shifted = fd.define_tensor(sizes=[10, 32], strides=[32, 1], dtype=DataType.Float)
    expanded = fd.define_tensor(sizes=[10, 32], strides=[1, 0], dtype=DataType.Float)
    left = fd.ops.mul(dense, gapped)
    right = fd.ops.mul(shifted, expanded)
    result = fd.ops.add(left, right)
    fd.add_output(result)

fd.execute([
    torch.randn(10, 32, device="cuda"),
    torch.randn(340, device="cuda").as_strided((10, 32), (34, 1)),
    torch.randn(323, device="cuda").as_strided((10, 32), (32, 1), 3),
    torch.randn(10, 1, device="cuda").expand(10, 32),
])
