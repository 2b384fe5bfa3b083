# Guards cover more than sizes: the same shape at another offset or stride may need a kernel with narrower vectors.
import torch
from nvfuser_direct import FusionDefinition, DataType

with FusionDefinition() as fd:
    x = fd.define_tensor(shape=[-1, -1], contiguity=[False, True], dtype=DataType.Float)
    y = fd.ops.neg(x)
    fd.add_output(y)

storage = torch.randn(400, device='cuda')
fd.execute([storage.as_strided((6, 32), (40, 1), 0)])
fd.execute([storage.as_strided((6, 32), (48, 1), 8)])  # Each row still starts on 16 bytes.
fd.execute([storage.as_strided((6, 32), (40, 1), 1)])  # The first row does not.
fd.execute([storage.as_strided((6, 32), (42, 1), 0)])  # Every other row does not.
