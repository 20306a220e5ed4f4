"""Try each GPU, and print as JSON the memory in MB of those that work and the others' faults."""

import json
import os

import torch

from causalconcept.runtime.gpus import gpu_count, gpu_fault

if __name__ == "__main__":
    visible, sizes, faults = os.environ.get("CUDA_VISIBLE_DEVICES"), {}, []
    for index in range(gpu_count()):
        try:
            fault = gpu_fault(f"cuda:{index}")
        except RuntimeError:  # it passes on no other than running out of memory
            fault = f"other programs have filled the memory of cuda:{index}."
        if fault:
            faults.append(fault)
        else:
            name = visible.split(",")[index] if visible else str(index)
            sizes[name] = torch.cuda.get_device_properties(index).total_memory // 10**6
    print(json.dumps({"sizes": sizes, "faults": faults}))
