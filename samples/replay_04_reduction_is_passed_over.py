# A producer's reduction axis has no partner in its consumer, so replay passes over it and it ends up inside.
import torch
from nvfuser import FusionDefinition, DataType

class ColumnSums(FusionDefinition):
    def definition(self):
        x = self.define_tensor(shape=[9, 20], contiguity=[True, True], dtype=DataType.Float)
        self.total = self.ops.sum(x, dims=[0])             # [r9, 20]
        self.out = self.ops.tanh(self.total)
        self.add_output(self.out)

    def schedule(self):
        self.sched.split(self.out, 0, 4)                   # [5, 4]
        self.sched.compute_at(self.total, self.out, 2)     # [5, 4 | r9]

ColumnSums().execute([torch.randn(9, 20, device='cuda')])
