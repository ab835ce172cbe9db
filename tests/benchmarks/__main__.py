"""Print the tables of docs/benchmarks.md: python -m tests.benchmarks [PART...]

It needs the extra `bench`.
"""

import argparse
import os
from functools import partial
from importlib.metadata import version

from threadpoolctl import threadpool_limits

from tests.benchmarks import accuracy, interfaces, speed

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument(
    "parts",
    nargs="*",
    help="speed, factors, scale, interfaces, accuracy, competitors, variant, uneven, real",
)
parser.add_argument("--threads", type=int, default=os.cpu_count(), help="for the fit and its peers")
parser.add_argument("--data", action="append", default=[], help="a directory with X.csv and Y.csv")
parser.add_argument("--checkpoint", help="a file from which the accuracy study can resume")

if __name__ == "__main__":
    arguments = parser.parse_args()
    parts = {
        "speed": speed.run_speed_benchmark,
        "factors": speed.run_factor_benchmark,
        "scale": speed.run_scale_benchmark,
        "interfaces": interfaces.run_interface_benchmark,
        "accuracy": partial(accuracy.run_accuracy_benchmark, checkpoint=arguments.checkpoint),
        "competitors": accuracy.run_competitor_benchmark,
        "variant": accuracy.run_variant_speed_benchmark,
        "uneven": accuracy.run_uneven_benchmark,
        "real": partial(accuracy.run_real_data_benchmark, arguments.data),
    }
    if unknown := set(arguments.parts) - set(parts):
        parser.error(f"there is no part {unknown.pop()!r}")
    versions = (f"{name} {version(name)}" for name in ("numpy", "scipy", "scikit-learn", "abess"))
    print(f"{arguments.threads} threads;", ", ".join(versions))
    with threadpool_limits(arguments.threads):
        for name in arguments.parts or parts:
            parts[name]()
