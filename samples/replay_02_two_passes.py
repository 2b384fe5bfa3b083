# Replay repeats only what the first N loops depend on: here the split, and not the merge.
import torch
from nvfuser_direct import FusionDefinition, DataType

with FusionDefinition() as fd:
    x = fd.define_tensor(shape=[12, 5, 7], contiguity=[True, True, True], dtype=DataType.Float)
    producer = fd.ops.sin(x)
    consumer = fd.ops.neg(producer)
    fd.add_output(consumer)

    consumer.split(0, 4)              # [3, 4, 5, 7]
    consumer.merge(2, 3)              # [3, 4, 35]
    producer.compute_at(consumer, 1)  # [3 | 4, 5, 7]

fd.manual_execute([torch.randn(12, 5, 7, device='cuda')])
