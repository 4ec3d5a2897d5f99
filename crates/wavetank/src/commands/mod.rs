//! One module for each subcommand.

pub mod demo;
pub mod gpu;
pub mod launch;
pub mod options;
pub mod run;
