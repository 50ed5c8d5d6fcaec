//! The builtins behind `<stdarg.h>` (C11 7.16.1).

use minicc_ir::Span;

use super::names::Builtin;
use crate::check::Checker;
use crate::syntax;
use crate::tree::*;
use crate::types::Ty;

impl Checker<'_> {
    fn va_list_place(&mut self, list: &syntax::Expr) -> ExprId {
        let place = self.expr(list);
        if self.ty(place).is(self.va_list) {
            place
        } else {
            self.type_error(list.span, "a 'va_list' is needed here, not {}", &[self.ty(place)])
        }
    }

    pub(super) fn va_builtin(&mut self, builtin: Builtin, arguments: &[syntax::Expr], span: Span) -> ExprId {
        let list = self.va_list_place(&arguments[0]);
        let effect = match builtin {
            Builtin::VaCopy => {
                let source = self.value(&arguments[1]);
                self.assign(list, source, span)
            }
            Builtin::VaEnd => self.effects_of(list),
            _ if !self.function.as_ref().is_some_and(|function| function.is_variadic) => {
                self.error(span, "'va_start' is used in a function with fixed parameters")
            }
            _ => {
                arguments[1..].iter().for_each(|last| _ = self.expr(last));
                let address = self.address_of(list, span);
                self.intrinsic(Intrinsic::VaStart, &[address], Ty::VOID, span)
            }
        };
        self.convert(effect, Ty::VOID)
    }

    pub(in crate::check) fn va_arg(&mut self, list: &syntax::Expr, ty: Ty, span: Span) -> ExprId {
        let list = self.va_list_place(list);
        let address = self.address_of(list, span);
        if self.types().size(ty).is_none() || self.types().is_array(ty) {
            return self.type_error(span, "'va_arg' cannot give {}", &[ty]);
        }
        if self.refuse_complex(ty, span) {
            return self.wrong(span);
        }
        let value = self.intrinsic(Intrinsic::VaArg, &[address], self.types().promoted_argument(ty), span);
        self.convert(value, ty)
    }
}
