//! Counters for each dispatch, and the workload folders that hold them.
