//! Stand-ins for entry points that have not landed. Delete each module, and its `use` lines, when its crate has them.

pub mod minicc_frontend {
    pub use ::minicc_frontend::*;
    use minicc_ir::{Module, diagnostic::Diagnostics, source::SourceMap};
    pub fn preprocess(_: Input, _: &Options, _: &mut SourceMap, _: &mut Diagnostics) -> Option<Output<Vec<u8>>> {
        panic!("no preprocessor yet")
    }
    pub fn compile(_: Input, _: &Options, _: &mut SourceMap, _: &mut Diagnostics) -> Option<Output<Module>> {
        panic!("no front end yet")
    }
    pub fn include_folders(_: &Options) -> Vec<std::path::PathBuf> {
        Vec::new()
    }
}
