mod assemble;
mod candidates;
mod forms;
mod llvm;
mod roles;
mod sweep;
mod targets;
