#![no_main]

mod common;

libfuzzer_sys::fuzz_target!(|text: &[u8]| {
    if let Some(module) = common::run(minicc_frontend::compile, text) {
        for (_, function) in module.functions() {
            minicc_ir::verify::verify(function, module.target()).expect("valid IR");
        }
    }
});
