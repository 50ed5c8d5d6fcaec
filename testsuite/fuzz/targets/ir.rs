#![no_main]

use minicc_ir::text::{ReadOptions, print_module, read_module};

// Whatever is read must print as text that can be read again.
libfuzzer_sys::fuzz_target!(|text: &[u8]| {
    let options = ReadOptions { base: 1, ..ReadOptions::default() };
    match read_module(text, &options) {
        Ok(module) => _ = read_module(print_module(&module).as_bytes(), &options).expect("text that reads back"),
        Err(error) => assert!(!error.span.is_none(), "{error}"),
    }
});
