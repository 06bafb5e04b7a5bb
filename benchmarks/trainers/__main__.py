"""Run a pickled job in one library. Print the first run's end time, and the later runs' median time and loss."""

import json
import pickle
import sys
import time
from importlib import import_module
from pathlib import Path

if __name__ == "__main__":
    module, job_file = sys.argv[1:]
    job = pickle.loads(Path(job_file).read_bytes())
    train_model = import_module(f"benchmarks.trainers.{module}").build_trainer(job)
    train_model()
    first_end_time, durations = time.time(), list[float]()
    while sum(durations) < 0.5:  # a short job is repeated
        start_time = time.perf_counter()
        loss = train_model()
        durations.append(time.perf_counter() - start_time)
    median_duration = sorted(durations)[len(durations) // 2]
    print(json.dumps({"first_end_time": first_end_time, "warm": median_duration, "loss": float(loss)}))
