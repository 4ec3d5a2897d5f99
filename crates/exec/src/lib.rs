//! What instructions do: wave state, micro-ops, handlers and the address map.
