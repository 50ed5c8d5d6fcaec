use super::*;
use crate::text::{ReadOptions, read_module};

/// Runs `i8 @f(i8 %x)` with this body, which ends by defining `%r`.
fn run(body: &str, x: u8) -> Result<Scalar, Stop> {
    let text = format!("@table = constant [2 x i8] c\"ab\" define i8 @f(i8 %x) {{ {body} \n ret i8 %r }}");
    let module = read_module(text.as_bytes(), &ReadOptions::default()).unwrap();
    let (function, _) = module.functions().next().unwrap();
    let mut machine = Machine::new(&module, Memory::new(module.target()))?;
    Ok(machine.run(function, &[Scalar::new(x.into())], 1000)?[0])
}

#[test]
fn each_flag_gives_poison_just_past_its_edge() {
    for (operation, last_defined, first_poison) in [
        ("add nsw i8 %x, 1", 126, 127),
        ("add nuw i8 %x, 1", 254, 255),
        ("sub nsw i8 0, %x", 129, 128),
        ("sub nuw i8 %x, 1", 1, 0),
        ("mul nsw i8 %x, -2", 64, 65),
        ("mul nuw i8 %x, 3", 85, 86),
        ("shl nsw i8 %x, 1", 63, 64),
        ("shl nuw i8 %x, 1", 127, 128),
        ("lshr i8 1, %x", 7, 8),
        ("ashr exact i8 %x, 1", 254, 255),
        ("sdiv exact i8 %x, 3", 253, 255),
        ("or disjoint i8 %x, 2", 1, 2),
        ("call i8 @llvm.abs.i8(i8 %x, i1 true)", 129, 128),
    ] {
        let body = format!("%r = {operation}");
        assert!(run(&body, last_defined).is_ok(), "{operation}");
        assert_eq!(run(&body, first_poison), Err(Stop::Undefined("returns poison")), "{operation}");
    }
}

#[test]
fn poison_spreads_until_it_is_frozen_or_not_selected() {
    let after = |rest| run(&format!("%p = shl i8 1, %x  {rest}"), 8).map(|result| result.certainty);
    assert!(after("%r = and i8 %p, 0").is_err());
    assert_eq!(after("%r = freeze i8 %p"), Ok(Certainty::Arbitrary));
    assert_eq!(after("%r = select i1 true, i8 1, i8 %p"), Ok(Certainty::Exact));
    let branch = "%c = trunc i8 %p to i1  br i1 %c, label %a, label %b  a: ret i8 0  b: %r = add i8 0, 0";
    assert_eq!(after(branch), Err(Stop::Undefined("branches on poison")));
}

#[test]
fn divisions_are_undefined_even_when_unused() {
    let body = "%d = srem i8 -128, %x  %r = add i8 0, 0";
    assert_eq!([0, 1, 255].map(|x| run(body, x).is_ok()), [false, true, false]);
}

#[test]
fn a_pointer_reaches_only_its_object() {
    let body = "%p = getelementptr i8, ptr @table, i8 %x  %r = load i8, ptr %p";
    assert_eq!(run(body, 1), Ok(Scalar::new(b'b'.into())));
    assert_eq!(run(body, 2), Err(Stop::Undefined("reaches outside an object")));
    assert_eq!(run("store i8 0, ptr @table  %r = add i8 0, 0", 0), Err(Stop::Undefined("writes a constant")));
    assert_eq!(run("%p = alloca i8  %r = load i8, ptr %p", 0).map(|it| it.certainty), Ok(Certainty::Arbitrary));
}

#[test]
fn calls_return_and_fuel_runs_out() {
    let sum = "%z = icmp eq i8 %x, 0  br i1 %z, label %a, label %b  a: ret i8 0
               b: %y = sub i8 %x, 1  %s = call i8 @f(i8 %y)  %r = add i8 %s, %x";
    assert_eq!(run(sum, 10), Ok(Scalar::new(55)));
    assert_eq!(run(sum, 255), Err(Stop::OutOfFuel));
}
