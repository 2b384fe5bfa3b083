# The deeper a tensor is computed in its consumer's loops, the less of it is stored: 48 values, then 8, then 1.
import torch
from nvfuser import FusionDefinition, DataType

class ThreeDepths(FusionDefinition):
    def definition(self):
        x = self.define_tensor(shape=[6, 8], contiguity=[True, True], dtype=DataType.Float)
        self.whole = self.ops.sin(x)
        self.row = self.ops.exp(self.whole)
        self.element = self.ops.sqrt(self.row)
        self.out = self.ops.neg(self.element)
        self.add_output(self.out)

    def schedule(self):
        self.sched.compute_at(self.element, self.out, -1)  # inside both loops
        self.sched.compute_at(self.row, self.element, 1)   # inside the loop over rows

ThreeDepths().execute([torch.randn(6, 8, device='cuda')])
