//! The passes. Each returns whether it changed anything, and leaves no unreachable blocks.

pub mod builtins;
pub mod codegen_prepare;
pub mod dce;
pub mod dead_stores;
pub mod expand_memory;
pub mod globals;
pub mod gvn;
pub mod if_convert;
pub mod inline;
pub mod instcombine;
pub mod interprocedural;
pub mod jump_threading;
pub mod licm;
pub mod loads;
pub mod merge_memory;
pub mod propagate;
pub mod reassociate;
pub mod rotate;
pub mod simplify_cfg;
pub mod sink;
pub mod sroa;
pub mod strength_reduce;
pub mod summarise;
pub mod switch_table;
pub mod type_promotion;
pub mod unroll;
