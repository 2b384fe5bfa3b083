"""Times fusestep's kernels on a GPU beside torch.compile and eager PyTorch, and prints a Markdown table.

PyTorch is timed as `fusestep bench` times itself: by device events, after warm-up, with L2 evicted before each
run. Its kernels are replayed from a CUDA graph, so that its time on the host does not count against it.
"""

import argparse
import json
import multiprocessing
import statistics
import subprocess
import tempfile
from pathlib import Path

import models
import torch

SIZES = ["8192x4096", "65536x512", "2048x16384", "8192x4099"]
REPEATS = 50


def captured(function, inputs):
    stream = torch.cuda.Stream()
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):
        for _ in range(3):
            function(*inputs)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        function(*inputs)
    return graph


def microseconds(graph):
    evictor = torch.empty(5 * torch.cuda.get_device_properties(0).L2_cache_size, dtype=torch.uint8, device="cuda")
    events = [[torch.cuda.Event(enable_timing=True) for _ in range(2)] for _ in range(REPEATS)]
    for start, end in events:
        evictor.zero_()
        start.record()
        graph.replay()
        end.record()
    torch.cuda.synchronize()
    return statistics.median(1000 * start.elapsed_time(end) for start, end in events)


def time_torch(cases, compiled, turn, results):
    """All workers compile at once, and then have the GPU to themselves in turn."""
    torch._dynamo.config.recompile_limit = len(cases) + 1
    graphs = {}
    try:
        for case in cases:
            inputs = [eval(expression) for expression in case.inputs]
            versions = {"compile": torch.compile(case.in_torch, dynamic=False), "eager": case.in_torch}
            graphs[case.name] = inputs, {name: captured(each, inputs) for name, each in versions.items()}
        torch.cuda.synchronize()
    finally:
        compiled.wait()
    with turn:
        for name, (_, versions) in graphs.items():
            results[name] = {version: microseconds(graph) for version, graph in versions.items()}


def time_all_in_torch(cases, jobs):
    context = multiprocessing.get_context("spawn")
    jobs = min(jobs, len(cases))
    with context.Manager() as manager:
        shared = manager.Barrier(jobs), manager.Lock(), manager.dict()
        workers = [context.Process(target=time_torch, args=(cases[job::jobs], *shared)) for job in range(jobs)]
        for worker in workers:
            worker.start()
        for worker in workers:
            worker.join()
        if any(worker.exitcode != 0 for worker in workers):
            raise SystemExit("PyTorch failed on a model")
        return dict(shared[2])


def time_in_fusestep(binary, case):
    with tempfile.TemporaryDirectory() as folder:
        script = Path(folder) / f"{case.name}.py"
        script.write_text(case.script())
        command = [binary, "bench", script, "--device", "gpu", "--json", "--repeats", str(REPEATS)]
        return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bin", default="build-headless/bin/fusestep")
    parser.add_argument("--sizes", nargs="+", default=SIZES, metavar="ROWSxCOLUMNS")
    parser.add_argument("--only", default="", help="a part of the models' names")
    parser.add_argument("--jobs", type=int, default=min(multiprocessing.cpu_count(), 15))
    options = parser.parse_args()
    cases = [case for size in options.sizes for case in models.cases(*map(int, size.split("x")))]
    cases = [case for case in cases if options.only in case.name]
    if not cases:
        parser.error(f"no model has '{options.only}' in its name")

    theirs = time_all_in_torch(cases, options.jobs)
    print(f"{torch.cuda.get_device_name(0)}, PyTorch {torch.__version__}. Median microseconds.\n")
    print("| Model | Size | Kernels | fusestep | Share of copy | torch.compile | Eager |")
    print("| --- | --- | --: | --: | --: | --: | --: |")
    speedups = {"compile": [], "eager": []}
    for case in cases:
        ours = time_in_fusestep(options.bin, case)
        total = ours["total"]
        print(
            f"| {case.fusion.__name__} | {case.size} | {len(ours['kernels'])} | {total['microseconds']:.1f} "
            f"| {total['share_of_copy']:.0%} | {theirs[case.name]['compile']:.1f} | {theirs[case.name]['eager']:.1f} |",
            flush=True,
        )
        for version, ratios in speedups.items():
            ratios.append(theirs[case.name][version] / total["microseconds"])
    for version, ratios in speedups.items():
        print(f"\nGeometric mean of {version}'s time over fusestep's: {statistics.geometric_mean(ratios):.2f}")


if __name__ == "__main__":
    main()
