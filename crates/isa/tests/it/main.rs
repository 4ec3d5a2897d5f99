mod candidates;
mod llvm;
mod roles;
mod sweep;
mod targets;
