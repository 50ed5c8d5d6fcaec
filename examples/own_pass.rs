//! Uses minicc as a library: reads IR, runs a pass of its own, optimises, and prints assembly.
//!
//! Run it with `cargo run --example own_pass`.

use std::error::Error;

use minicc::codegen::Format;
use minicc::ir::text::{ReadOptions, read_module};
use minicc::ir::{BinOp, Function, IntPred, Op};
use minicc::{Options, Unit};

const TEXT: &str = "
define i32 @mean(i32 %total, i32 %count) {
  %mean = udiv i32 %total, %count
  ret i32 %mean
}";

/// `a / b`  →  `a / (b == 0 ? 1 : b)`, so that no division is by zero.
fn guard_divisions(func: &mut Function) {
    let is_division = |&inst: &_| matches!(func.op(inst), Op::Bin(BinOp::UDiv | BinOp::URem));
    for division in func.all_insts().filter(is_division).collect::<Vec<_>>() {
        let (divisor, ty) = (func.arg(division, 1), func.ty(division));
        let mut builder = func.build_before(division);
        let (is_zero, one) = (builder.icmp_const(IntPred::Eq, divisor, 0), builder.constant(ty, 1));
        let safe = builder.select(is_zero, one, divisor);
        func.set_arg(division, 1, safe);
    }
}

fn assembly() -> Result<String, Box<dyn Error>> {
    let mut module = read_module(TEXT.as_bytes(), &ReadOptions::default())?;
    module.bodies.values_mut().flatten().for_each(|func| guard_divisions(func));

    let options = Options::parse(&["minicc", "-O2", "-fverify"])?;
    let mut unit = Unit::new(&options);
    unit.optimise(&mut module, None)?;
    Ok(String::from_utf8(unit.generate(&mut module, Format::Assembly, false)?.bytes)?)
}

fn main() -> Result<(), Box<dyn Error>> {
    print!("{}", assembly()?);
    Ok(())
}

#[test]
fn the_division_is_guarded() {
    let assembly = assembly().unwrap();
    assert!(assembly.contains("cmp\tw1") && assembly.contains("udiv"), "{assembly}");
}
