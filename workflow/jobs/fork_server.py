"""Run a job in a fork of one process that has already imported the heavy libraries.

Importing them takes about ten seconds, which is longer than most jobs' work.
"""

import multiprocessing
import os
import threading
from collections.abc import Mapping
from multiprocessing.connection import wait
from types import SimpleNamespace
from typing import Any

from snakemake.exceptions import WorkflowError

from workflow.jobs.gpu_sharing import WHOLE_GPU, planned_gb
from workflow.jobs.job import ON_NODE_VARIABLE, RETRY_ALONE, execute

DETERMINISTIC_VARIABLE = "CAUSALCONCEPT_DETERMINISTIC"
# Starting a process polls all the others, and two threads that read one exit status lose it.
_STATUS_LOCK = threading.Lock()


class Files(dict[str, Any]):
    """A rule's named inputs or outputs, as attributes."""

    def __getattr__(self, name: str) -> Any:
        try:
            return self[name]
        except KeyError:
            raise AttributeError(name) from None


def run_job(rule: Mapping[str, Any]) -> None:
    """Call the function that a rule's parameter names. `rule` is the `locals()` of its `run:`."""
    job = SimpleNamespace(
        input=_plain(rule["input"]),
        output=_plain(rule["output"]),
        **rule["params"][0],
        log=str(rule["log"][0]),
        threads=rule["threads"],
        gpu_gb=rule["resources"].get("real_gpu_gb"),
    )
    # A pool of threads does not survive a fork, so none may start before it.
    os.environ |= {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    # Nor does CUDA, which a library's mere look for a GPU would otherwise start.
    os.environ["PYTORCH_NVML_BASED_CUDA_CHECK"] = "1"
    # glibc would otherwise hand each large tensor back to the system, and fault it in again.
    os.environ |= {"MALLOC_MMAP_THRESHOLD_": str(32 * 10**6), "MALLOC_TRIM_THRESHOLD_": str(2**28)}
    # With huge pages, fewer addresses miss the TLB, which is costly in a virtual machine.
    os.environ.setdefault("GLIBC_TUNABLES", "glibc.malloc.hugetlb=1")
    if (status := _exit_status(job)) == RETRY_ALONE:
        job.gpu_gb = planned_gb(WHOLE_GPU)
        status = _exit_status(job)
    if status < 0:
        raise WorkflowError(
            f"The job was killed by signal {-status}; if memory ran out, lower --resources mem_mb."
        )
    if status:
        raise WorkflowError(f"The job failed; see {job.log}.")


def _exit_status(job: SimpleNamespace) -> int:
    context = multiprocessing.get_context("forkserver")
    # On a cluster's node there is one job, which imports only what it needs.
    context.set_forkserver_preload(
        [] if ON_NODE_VARIABLE in os.environ else ["workflow.jobs.preload"]
    )
    process = context.Process(target=_work, args=(job,))
    with _STATUS_LOCK:
        process.start()
    wait([process.sentinel])
    with _STATUS_LOCK:
        process.join()
    return process.exitcode or 0


def _plain(files: Any) -> Files:
    return Files(
        (name, str(file) if isinstance(file, str) else list(map(str, file)))
        for name, file in files.items()
    )


def _work(job: SimpleNamespace) -> None:
    import torch
    from threadpoolctl import threadpool_limits

    from causalconcept.runtime.matmuls import fast_matmuls

    # oneDNN compiles a kernel for each shape. A fit meets the same shapes again and again, but in
    # other jobs the cache would only grow with the rows.
    kernels = "1024" if job.function.endswith(".fit_runs") else "64"
    os.environ |= dict.fromkeys(("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"), kernels)
    threading.Thread(target=_end_with_snakemake, daemon=True).start()
    threadpool_limits(job.threads)
    torch.set_num_threads(job.threads)
    # fp32 means fp32. cuDNN rounds to TF32 by default, and in NVIDIA's containers cuBLAS does too.
    torch.backends.cudnn.allow_tf32 = torch.backends.cuda.matmul.allow_tf32 = False
    if os.environ.get(DETERMINISTIC_VARIABLE) == "1":
        os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
        torch.use_deterministic_algorithms(True)
    with fast_matmuls():
        execute(job)


def _end_with_snakemake() -> None:
    """Otherwise a killed run's jobs would go on writing beside those of the next."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
