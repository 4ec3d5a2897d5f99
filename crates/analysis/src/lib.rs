//! Metrics, roofline, comparison and advice from a recording.
