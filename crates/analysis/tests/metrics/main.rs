//! The metrics: against values worked by hand, and against AMD's profiler on its own recordings.

mod by_hand;
mod corrections;
mod formulas;
mod lookup;
mod reference;
mod rig;
