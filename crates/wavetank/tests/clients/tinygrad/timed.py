"""Prints the seconds that tinygrad measures for one kernel."""

from tinygrad.helpers import Context, GlobalCounters
from tinygrad.tensor import Tensor

matrix = Tensor([[float(row + column) for column in range(64)] for row in range(64)]).realize()
GlobalCounters.reset()  # type: ignore[no-untyped-call]
with Context(DEBUG=2):  # type: ignore[no-untyped-call]
    (matrix @ matrix).realize()
print(GlobalCounters.time_sum_s)
