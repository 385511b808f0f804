"""Write a trace of any size with the layout and mix of events of a PyTorch GPU training run.

Usage: python bench/kineto_trace.py OUT MEGABYTES
"""

import random
import sys

HEAD = """{
  "schemaVersion": 1,
  "deviceProperties": [{"id": 0, "name": "GPU", "totalGlobalMem": 85017493504, "numSms": 132}],
  "distributedInfo": {"backend": "nccl", "rank": 0, "world_size": 1},
  "record_shapes": 1,
  "displayTimeUnit": "ms",
  "baseTimeNanoseconds": 1790000000000000000,
  "traceEvents": ["""
OP = """
  {
    "ph": "X", "cat": "%s", "name": "%s", "pid": 4152, "tid": %d,
    "ts": %d.%03d, "dur": %d.%03d,
    "args": {
      "External id": %d,"Record function id": 0, %s"Ev Idx": %d
    }
  },"""
LAUNCH = """
  {
    "ph": "X", "cat": "kernel", "name": "%s", "pid": 0, "tid": 7,
    "ts": %d.%03d, "dur": %d.%03d,
    "args": {
      "External id": %d, "queued": 0, "device": 0, "context": 1, "stream": 7, "correlation": %d, \
"registers per thread": 32, "shared memory": 0, "blocks per SM": 15.515152, "warps per SM": \
62.060608, "grid": [2048, 1, 1], "block": [128, 1, 1], "est. achieved occupancy %%": 97
    }
  },
  {
    "ph": "f", "id": %d, "pid": 0, "tid": 7, "ts": %d.%03d,
    "cat": "ac2g", "name": "ac2g", "bp": "e"
  },
  {
    "ph": "X", "cat": "cuda_runtime", "name": "cudaLaunchKernel", "pid": 4152, "tid": %d,
    "ts": %d.%03d, "dur": %d.%03d,
    "args": {
      "External id": %d, "cbid": 211, "correlation": %d
    }
  },
  {
    "ph": "s", "id": %d, "pid": 4152, "tid": %d, "ts": %d.%03d,
    "cat": "ac2g", "name": "ac2g"
  },"""
TAIL = """
  {"name": "process_name", "ph": "M", "ts": 0, "pid": 4152, "tid": 0, "args": {"name": "python"}},
  {"name": "process_labels", "ph": "M", "ts": 0, "pid": 0, "tid": 0, "args": {"labels": "GPU 0"}},
  {"name": "thread_name", "ph": "M", "ts": 0, "pid": 0, "tid": 7, "args": {"name": "stream 7 "}}
  ],
  "traceName": "generated.pt.trace.json"
}
"""
VERBS = "add mul addmm bmm view t transpose as_strided empty copy_ sum softmax gelu to slice"
OPS = [f"aten::{prefix}{verb}" for verb in VERBS.split() for prefix in ("", "_", "native_")]


def shapes(rng):
    dims = [[rng.choice([1, 64, 768, 3072]) for _ in range(rng.randrange(4))] for _ in range(3)]
    dims = dims[: rng.randint(1, 3)]
    texts = {
        "Concrete Inputs": [""] * len(dims),
        "Input type": ["float" if each else "Scalar" for each in dims],
        "Input Strides": dims,
        "Input Dims": dims,
    }
    return "".join(f'"{key}": {value}, '.replace("'", '"') for key, value in texts.items())


def plan(rng, depth):
    """An op: its name, its shapes, the ops that it calls, and its kernel if it has one."""
    name = rng.choice(OPS)
    inner = [plan(rng, depth + 1) for _ in range(rng.randrange(4 - depth))]
    functor = f"at::native::{name[6:]}_functor<float>, std::array<char*, {depth + 2}ul>"
    kernel = f"void at::native::vectorized_elementwise_kernel<4, {functor} >(int, {functor})"
    return name, shapes(rng), inner, kernel if not inner and rng.random() < 0.4 else None


class Tracer:
    def __init__(self):
        self.rng = random.Random(1)
        self.host = self.device = 7_327_279_938_788_425
        self.id = 0
        self.ops, self.launches = [], []

    def span(self, category, name, thread, args, inner, kernel=None):
        self.id += 1
        id, start, place = self.id, self.host, len(self.ops)
        self.ops.append(None)
        self.host += self.rng.randrange(300, 9000)
        for each in inner:
            each() if callable(each) else self.span("cpu_op", each[0], thread, *each[1:])
        if kernel:
            self.launch(kernel, thread, id)
        self.host += self.rng.randrange(300, 3000)
        times = (*divmod(start, 1000), *divmod(self.host - start, 1000))
        self.ops[place] = OP % (category, name, thread, *times, id, args, id)
        self.host += 200

    def launch(self, kernel, thread, id):
        took, runs = self.rng.randrange(3000, 12000), self.rng.randrange(1000, 90000)
        self.device = max(self.device, self.host + took)
        there, here = divmod(self.device, 1000), divmod(self.host, 1000)
        on_device = (kernel, *there, *divmod(runs, 1000), id, id, id, *there)
        on_host = (thread, *here, *divmod(took, 1000), id, id, id, thread, *here)
        self.launches.append(LAUNCH % (on_device + on_host))
        self.device += runs + 900
        self.host += took


def write(path, size):
    rng = random.Random(0)
    forward, backward = ([plan(rng, 0) for _ in range(300)] for _ in range(2))
    tracer = Tracer()
    phases = [
        lambda: tracer.span("user_annotation", "forward", 4152, "", forward),
        lambda: tracer.span("user_annotation", "backward", 4190, "", backward),
    ]
    with open(path, "w") as out:
        out.write(HEAD)
        step = 0
        while out.tell() < size:
            tracer.span("user_annotation", f"ProfilerStep#{step}", 4152, "", phases)
            out.write("".join(tracer.ops + tracer.launches))
            tracer.ops, tracer.launches = [], []
            step += 1
        out.write(TAIL)


if __name__ == "__main__":
    write(sys.argv[1], float(sys.argv[2]) * 1e6)
