# Once a tensor lives inside a loop, all its readers must too: compute_at replays forwards on the other consumer.
import torch
from nvfuser import FusionDefinition, DataType

class TwoReaders(FusionDefinition):
    def definition(self):
        x = self.define_tensor(shape=[-1], contiguity=[True], dtype=DataType.Float)
        self.angle = self.ops.mul(x, 0.5)
        self.sine = self.ops.sin(self.angle)
        self.cosine = self.ops.cos(self.angle)
        self.add_output(self.sine)
        self.add_output(self.cosine)

    def schedule(self):
        self.sched.split(self.sine, 0, 8)
        self.sched.compute_at(self.angle, self.sine, 1)  # cosine is split by 8 as well

TwoReaders().execute([torch.randn(50, device='cuda')])
