//! The text form of the IR, a subset of LLVM IR.
