//! Machine files, presets and the occupancy rule.
