//! Inline assembly in LLVM's notation: a template with `$N` operands, and a string of constraints.

use super::spelling::quote;
use crate::{AsmInput, AsmOutput, AsmPiece, AsmRegister, InlineAsm, Target, Type};

/// `asm "template", "constraints"`, for inputs of these types.
pub fn print(asm: &InlineAsm, input_types: impl Iterator<Item = Type>, target: Target) -> String {
    let mut template = Vec::new();
    for piece in &asm.template {
        match piece {
            AsmPiece::Text(text) => {
                template.extend(text.iter().flat_map(|&byte| std::iter::repeat_n(byte, 1 + usize::from(byte == b'$'))))
            }
            AsmPiece::Operand { index, modifier: None } => template.extend(format!("${{{index}}}").bytes()),
            AsmPiece::Operand { index, modifier: Some(letter) } => {
                template.extend(format!("${{{index}:{letter}}}").bytes());
            }
            AsmPiece::UniqueNumber => template.extend(b"${:uid}"),
        }
    }
    let register = |register: &AsmRegister, ty| match register {
        AsmRegister::General => "r".into(),
        AsmRegister::Low => "l".into(),
        AsmRegister::Float if ty == Type::F32 && !target.is_aarch64() => "t".into(),
        AsmRegister::Float => "w".into(),
        AsmRegister::Named(name) => format!("{{{name}}}"),
    };
    let outputs = asm.outputs.iter().map(|output| {
        format!("={}{}", if output.early_clobber { "&" } else { "" }, register(&output.register, output.ty))
    });
    let inputs = asm.inputs.iter().zip(input_types).map(|(input, ty)| match input {
        AsmInput::Register(class) => register(class, ty),
        AsmInput::Tied(output) => output.to_string(),
        AsmInput::Immediate => "i".into(),
        AsmInput::Memory => "*m".into(),
    });
    let clobbers = asm.clobbers.iter().map(String::as_str).chain(asm.touches_memory().then_some("memory"));
    let clobbers = clobbers.chain(["cc"]).map(|name| format!("~{{{name}}}"));
    let constraints = outputs.chain(inputs).chain(clobbers).collect::<Vec<_>>().join(",");
    let effects = if asm.volatile { "sideeffect " } else { "" };
    format!("asm {effects}{}, {}", quote(&template), quote(constraints.as_bytes()))
}

/// Reads a statement whose register outputs have the types `results`.
pub fn read(template: &[u8], constraints: &str, results: &[Type]) -> Result<InlineAsm, String> {
    let mut asm = InlineAsm::default();
    // LLVM numbers outputs in memory among the other outputs. For each of its numbers, this has ours.
    let mut numbers = Vec::new();
    for constraint in constraints.split(',').filter(|constraint| !constraint.is_empty()) {
        let letters = constraint.trim_start_matches(['=', '~', '&', '*', '%']);
        let (prefix, name) = (&constraint[..constraint.len() - letters.len()], letters.trim_matches(['{', '}']));
        let unsupported = || format!("the asm constraint `{constraint}` is not supported");
        if prefix == "~" {
            match name {
                "memory" => asm.clobbers_memory = true,
                "cc" => {}
                _ => asm.clobbers.push(name.into()),
            }
        } else if prefix.starts_with('=') && !prefix.contains('*') {
            let ty = *results.get(asm.outputs.len()).ok_or("the asm has more outputs than results")?;
            let register = register_class(letters).ok_or_else(unsupported)?;
            numbers.push(asm.outputs.len());
            asm.outputs.push(AsmOutput { ty, register, early_clobber: prefix.contains('&') });
        } else {
            let tied = letters.parse().ok().and_then(|number: usize| numbers.get(number).copied());
            let input = match (tied, register_class(letters)) {
                _ if prefix.contains('*') && letters.contains(['m', 'Q', 'o']) => AsmInput::Memory,
                _ if prefix.contains('*') => return Err(unsupported()),
                (Some(output), _) if output < asm.outputs.len() => AsmInput::Tied(output),
                (_, Some(class)) => AsmInput::Register(class),
                _ if letters.contains(['i', 'n', 'I', 'J', 'K', 'L', 'M', 'N']) => AsmInput::Immediate,
                _ => return Err(unsupported()),
            };
            numbers.push(results.len() + asm.inputs.len());
            asm.inputs.push(input);
        }
    }
    if asm.outputs.len() != results.len() {
        return Err("the asm has more results than outputs".into());
    }
    asm.template = read_template(template, &numbers).ok_or("the asm template has a `$` that names no operand")?;
    Ok(asm)
}

fn register_class(letters: &str) -> Option<AsmRegister> {
    match letters.strip_prefix('{') {
        Some(name) => Some(AsmRegister::Named(name.strip_suffix('}')?.into())),
        None if letters.contains('r') => Some(AsmRegister::General),
        None if letters.contains('l') => Some(AsmRegister::Low),
        None => letters.contains(['w', 't']).then_some(AsmRegister::Float),
    }
}

fn read_template(mut rest: &[u8], numbers: &[usize]) -> Option<Vec<AsmPiece>> {
    let mut pieces = Vec::new();
    while let Some(&byte) = rest.split_off_first() {
        if byte != b'$' || rest.starts_with(b"$") {
            rest = &rest[usize::from(byte == b'$')..];
            match pieces.last_mut() {
                Some(AsmPiece::Text(text)) => text.push(byte),
                _ => pieces.push(AsmPiece::Text(vec![byte])),
            }
            continue;
        }
        let length = match rest.first()? {
            b'{' => rest.iter().position(|&byte| byte == b'}')? + 1,
            _ => rest.iter().take_while(|byte| byte.is_ascii_digit()).count(),
        };
        let operand = str::from_utf8(rest.split_off(..length)?).ok()?.trim_matches(['{', '}']);
        pieces.push(match operand.split_once(':').unwrap_or((operand, "")) {
            ("", "uid") => AsmPiece::UniqueNumber,
            (number, modifier) => AsmPiece::Operand {
                index: *numbers.get(number.parse::<usize>().ok()?)?,
                modifier: modifier.chars().next(),
            },
        });
    }
    Some(pieces)
}
