# rfactor makes one reduction into two, so that each thread sums alone before the block sums together.
import torch
from nvfuser import FusionDefinition, DataType, ParallelType

class Dot(FusionDefinition):
    def definition(self):
        x = self.define_tensor(shape=[1000], contiguity=[True], dtype=DataType.Float)
        y = self.define_tensor(shape=[1000], contiguity=[True], dtype=DataType.Float)
        self.terms = self.ops.mul(x, y)
        self.dot = self.ops.sum(self.terms, dims=[0])
        self.add_output(self.dot)

    def schedule(self):
        self.sched.split(self.dot, 0, 128)           # [r8, r128]
        partial = self.sched.rfactor(self.dot, [0])  # partial: [r8, 128]; dot: [r128]
        self.sched.parallelize(partial, 1, ParallelType.block_x)
        self.sched.parallelize(self.dot, 0, ParallelType.block_x)
        self.sched.compute_at(self.terms, partial, -1)

Dot().execute([torch.randn(1000, device='cuda'), torch.randn(1000, device='cuda')])
