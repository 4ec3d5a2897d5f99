"""Prints the seconds that tinygrad measures for one kernel."""

from tinygrad import Context, GlobalCounters, Tensor

matrix = Tensor([[float(row + column) for column in range(64)] for row in range(64)]).realize()
GlobalCounters.reset()
with Context(DEBUG=2):
    (matrix @ matrix).realize()
print(GlobalCounters.time_sum_s)
