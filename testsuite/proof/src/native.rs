//! Writes random functions as IR, with a C program that calls them and expects what the interpreter got. That tests
//! the back ends on forms of IR that C seldom leads to.

use std::fmt::Write;
use std::ops::Range;

use minicc_ir::interpret::{Byte, Certainty, Machine, Owner, Scalar};
use minicc_ir::text::print_module;
use minicc_ir::{Extension, Linkage, Module, Param, Target, Type};

use crate::generate::{self, Shape};
use crate::inputs::{Inputs, World};
use crate::refine::Effort;

const CASES: usize = 24;

/// A case is the arguments, the result, and a hash of the buffers afterwards. A pointer is an offset into them.
const PRELUDE: &str = r#"#include <stdint.h>
#include <stdio.h>
#include <string.h>
static const uint8_t initial[] = {INITIAL};
static _Alignas(64) uint64_t buffers[sizeof initial / 8];
static float as_float(uint32_t bits) { float x; memcpy(&x, &bits, 4); return x; }
static double as_double(uint64_t bits) { double x; memcpy(&x, &bits, 8); return x; }
static uint64_t of_float(float x) { uint32_t bits; memcpy(&bits, &x, 4); return x != x ? 1 : bits; }
static uint64_t of_double(double x) { uint64_t bits; memcpy(&bits, &x, 8); return x != x ? 1 : bits; }
static int failures;
static void check(int seed, uint64_t (*call)(const uint64_t *), char *state, const uint64_t *row, int width, int count) {
  for (; count--; row += width + 2) {
    if (state) memcpy(buffers, initial, sizeof initial), memset(state, 0, 1024);
    uint64_t result = call(row), hash = 0;
    for (unsigned i = 0; state && i < sizeof initial / 8; i++) hash = (hash << 7 | hash >> 57) + buffers[i];
    if (result == row[width] && hash == row[width + 1]) continue;
    printf("seed %d:", seed);
    for (int i = 0; i < width; i++) printf(" %#llx", (unsigned long long)row[i]);
    printf(" gives %#llx for %#llx%s\n", (unsigned long long)result, (unsigned long long)row[width],
           hash == row[width + 1] ? "" : ", and other memory");
    failures++;
    return;
  }
}
"#;

/// The IR and the C program.
pub fn write(seeds: Range<u64>, target: Target) -> (String, String) {
    let world = &World::all(target)[0];
    let initial: String =
        world.memory.objects.iter().flat_map(|it| &*it.bytes).map(|it| format!("{},", it.bits())).collect();
    let (mut ir, mut program, mut calls) = (String::new(), PRELUDE.replace("INITIAL", &initial), String::new());
    for seed in seeds {
        let shape = if seed % 3 == 0 { Shape::Program } else { Shape::Expression };
        let mut module = generate::closed_module(seed, shape, target);
        for symbol in module.symbols.table.values_mut() {
            symbol.linkage = if symbol.name == "state" { Linkage::External } else { symbol.linkage };
            symbol.name += &seed.to_string();
        }
        let Some((_, func)) = module.functions().last() else { continue };
        let (params, result) = (&func.signature.params, func.signature.results[0]);
        let rows = cases(&module, world);
        let types: Vec<_> = params.iter().map(c_type).collect();
        let argument = |(at, param): (usize, &Param)| match param.ty {
            Type::Ptr => format!("(char *)buffers + a[{at}]"),
            Type::F32 | Type::F64 => format!("as_{}(a[{at}])", c_type(param)),
            // A narrow argument has junk above it wherever the ABI allows.
            _ if param.extension.is_none() => format!("a[{at}] ^ {:#x}", 0x5a5a_5a5a & !param.ty.mask()),
            _ => format!(
                "-(a[{at}] >> {0}) << {0} & {1} | a[{at}]",
                param.ty.bits() - 1,
                -i32::from(param.extension == Some(Extension::Sign))
            ),
        };
        let call = format!("f{seed}({})", params.iter().enumerate().map(argument).collect::<Vec<_>>().join(", "));
        let call = if result.ty.is_float() {
            format!("of_{}({call})", c_type(&result))
        } else {
            format!("{call} & {}u", result.ty.mask())
        };
        _ = writeln!(program, "{} f{seed}({}); extern char state{seed}[];", c_type(&result), types.join(", "));
        _ = writeln!(program, "static uint64_t call{seed}(const uint64_t *a) {{ return {call}; }}");
        _ = writeln!(program, "static const uint64_t cases{seed}[] = {{{}0}};", rows.concat());
        let state = if shape == Shape::Program { format!("state{seed}") } else { "0".into() };
        _ = writeln!(calls, "check({seed}, call{seed}, {state}, cases{seed}, {}, {});", params.len(), rows.len());
        ir.extend(print_module(&module).split_inclusive('\n').skip(if ir.is_empty() { 0 } else { 3 }));
    }
    (ir, format!("{program}int main(void) {{\n{calls}return failures != 0;\n}}\n"))
}

fn c_type(param: &Param) -> &'static str {
    match param.ty {
        Type::Ptr => "char *",
        Type::F32 => "float",
        Type::F64 => "double",
        Type::I64 => "uint64_t",
        _ => "uint32_t",
    }
}

/// The runs of the module's last function that have one right outcome, as rows of numbers.
fn cases(module: &Module, world: &World) -> Vec<String> {
    let (Some((global, func)), Ok(mut machine)) =
        (module.functions().last(), Machine::new(module, world.memory.clone()))
    else {
        return Vec::new();
    };
    let (ty, mut inputs) = (func.signature.result_type(), Inputs::new(module, func, 0));
    let number = |argument: &Scalar| match world.memory.object_of(*argument).zip(argument.object) {
        Some((object, index)) => argument.bits as u64 - object.address + u64::from(index) * object.bytes.len() as u64,
        None => argument.bits as u64,
    };
    let case = |index: usize| {
        let arguments = inputs.list([0, 1, 127, 128, 255].get(index).copied().unwrap_or(index * 167), world);
        let has_null =
            arguments.iter().zip(&func.signature.params).any(|(it, param)| param.ty == Type::Ptr && it.bits == 0);
        let result = machine.run(global, &arguments, Effort::QUICK.fuel).ok()?[0];
        let buffers = machine
            .memory
            .objects
            .iter()
            .filter(|it| it.owner == Owner::Outside && func.params().iter().any(|&it| func.ty(it) == Type::Ptr));
        let mut hash = 0_u64;
        for word in buffers.flat_map(|object| object.bytes.chunks(8)) {
            let exact = |bits: u64, byte: &Byte| {
                if let Byte::Exact(low) = *byte { Some(bits << 8 | u64::from(low)) } else { None }
            };
            hash = hash.rotate_left(7).wrapping_add(word.iter().rev().try_fold(0, exact)?);
        }
        let is_nan = ty.is_float() && minicc_ir::fold::float_value(ty, result.bits as u64).is_nan();
        let row = arguments.iter().map(number).chain([if is_nan { 1 } else { result.bits as u64 }, hash]);
        let is_certain = result.certainty == Certainty::Exact && !machine.made_a_choice && !has_null;
        is_certain.then(|| row.map(|number| format!("{number:#x},")).collect())
    };
    (0..CASES).filter_map(case).collect()
}
