//! AMD GPU targets, the opcode table, and the decoding and printing of instructions.
