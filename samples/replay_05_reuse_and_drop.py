# Replay reuses a transform that the producer already has, and undoes one that is in the way.
import torch
from nvfuser_direct import FusionDefinition, DataType

with FusionDefinition() as fd:
    x = fd.define_tensor(shape=[12, 30], contiguity=[True, True], dtype=DataType.Float)
    producer = fd.ops.sin(x)
    consumer = fd.ops.neg(producer)
    fd.add_output(consumer)

    producer.split(1, 3)              # dropped: the consumer splits this axis by 5
    producer.split(0, 4)              # reused
    consumer.split(1, 5)
    consumer.split(0, 4)              # [3, 4, 6, 5]
    producer.compute_at(consumer, 3)  # [3, 4, 6 | 5]

fd.manual_execute([torch.randn(12, 30, device='cuda')])
