#![no_main]

mod common;

libfuzzer_sys::fuzz_target!(|text: &[u8]| {
    common::run(minicc_frontend::preprocess, text);
});
