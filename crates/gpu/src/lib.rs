//! The device: workers, dispatches, queues, packets and signals.
