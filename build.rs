//! Shortens the command's start, which is a good part of a small compile.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let is =
        |key: &str, value: &str| std::env::var(format!("CARGO_CFG_TARGET_{key}")).is_ok_and(|it| it.contains(value));
    if is("OS", "linux") && is("ENV", "gnu") && !is("FEATURE", "crt-static") {
        // At a fixed address there are no relocations to apply, and with its own unwinder one library less to load.
        println!("cargo::rustc-link-arg-bins=-no-pie");
        println!("cargo::rustc-link-arg-bins=-Wl,--whole-archive,-l:libgcc_eh.a,--no-whole-archive");
    }
}
