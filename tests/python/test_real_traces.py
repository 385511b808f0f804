"""Fresh captures by PyTorch, JAX and viztracer, beside what each tool says itself."""

import json

import pytest
from support import at, find, python, report, rows, write

TORCH = """
import json, sys
import torch
from torch import nn
from torch.profiler import profile, record_function, schedule

device = "cuda" if torch.cuda.is_available() else "cpu"
model = nn.Sequential(
    nn.Conv1d(2, 4, 3), nn.BatchNorm1d(4), nn.ReLU(), nn.Flatten(), nn.Linear(24, 5)
).to(device)
optimizer = torch.optim.Adam(model.parameters())
for name, stacks in (("plain", False), ("stacks", True)):
    plan = schedule(wait=0, warmup=2, active=3, repeat=1)
    with profile(schedule=plan, record_shapes=True, with_stack=stacks, profile_memory=stacks) as p:
        for _ in range(5):
            optimizer.zero_grad()
            with record_function("pass"):
                loss = model(torch.randn(8, 2, 8).to(device)).square().sum()
            loss.backward()
            optimizer.step()
            p.step()
    p.export_chrome_trace(f"{name}.json")
    averages = [
        [a.key, a.count, a.self_cpu_time_total, a.self_device_time_total]
        for a in p.key_averages()
        if a.device_type.name == "CPU" and a.key != "[memory]"
    ]
    with open(f"{name}.averages", "w") as out:
        json.dump(averages, out)
"""


def test_counts_and_self_times_equal_pytorchs_key_averages():
    python(write("capture.py", TORCH))
    for name in ("plain", "stacks"):
        with open(f"{name}.averages") as file:
            averages = json.load(file)
        ours = rows("top", "--timers", folder=f"{name}.json")
        assert len(averages) > 40
        for key, count, own, device in averages:
            if name == "stacks" and not key.startswith("aten::"):
                continue  # With stacks, PyTorch can give annotations a negative self time.
            row = ours[key]
            assert (key, row["count"]) == (key, count)
            assert row["self"] * 1e6 == pytest.approx(own, abs=0.003 * count + 0.05), key
            assert (row["device"] or 0) * 1e6 == pytest.approx(device, abs=0.05), key
        assert report("info", "--strict", folder=f"{name}.json")["steps"] == 3
    assert rows("top", "--steps", "3", folder="plain.json")["pass"]["count"] == 1
    assert any("linear.py" in row["file"] for row in report("lines", folder="stacks.json")["rows"])


JAX = """
import glob, json
import jax, jax.numpy as jnp

work = jax.jit(lambda x: jnp.tanh(x @ x))
x = work(jnp.ones((64, 64)))
with jax.profiler.trace("logs", create_perfetto_trace=True):
    for step in range(3):
        with jax.profiler.StepTraceAnnotation("train", step_num=step):
            with jax.profiler.TraceAnnotation("inner"):
                work(x).block_until_ready()
data = jax.profiler.ProfileData.from_file(*glob.glob("logs/plugins/profile/*/*.xplane.pb"))
lines = [line for plane in data.planes if plane.name == "/host:CPU" for line in plane.lines]
print(json.dumps([e.duration_ns for line in lines for e in line.events if e.name == "inner"]))
"""


def test_a_jax_log_folder_agrees_with_its_profile_data():
    durations = json.loads(python(write("capture.py", JAX)).stdout)
    inner = at(find(report("tree", "--strict", folder="logs"), "train"), "inner")
    assert inner["count"] == len(durations) == 3
    assert inner["total"] * 1e9 == pytest.approx(sum(durations), abs=6)
    assert rows("top", "--steps", "1:", folder="logs")["inner"]["count"] == 2


FIB = """
import threading

def fib(n):
    return n if n < 2 else fib(n - 1) + fib(n - 2)

other = threading.Thread(target=fib, args=(5,), name="other")
other.start()
other.join()
fib(10)
"""


def test_viztracers_calls_have_their_places_and_counts():
    python("-m", "viztracer", "--quiet", "-o", "result.json", write("job.py", FIB))
    fib = rows("top", "--strict", folder="result.json")["fib"]
    assert (fib["count"], fib["line"], fib["file"][-7:]) == (177 + 15, 4, "/job.py")
    assert at(report("tree", folder="result.json"), "other")["parallel"]
