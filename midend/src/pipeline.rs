//! The table of passes, and the order they run in.

use minicc_ir::{Function, Module, OptLevel};

use crate::analysis::knowledge::Knowledge;
use crate::context::Context;
use crate::passes::*;

pub struct Pass {
    /// As in `-fno-NAME`, `--passes=NAME` and `--print-after=NAME`.
    pub name: &'static str,
    pub summary: &'static str,
    pub(crate) work: Work,
}

#[derive(Clone, Copy)]
pub(crate) enum Work {
    Function(fn(&mut Function, &mut Context<'_>) -> bool),
    Module(fn(&mut Module, &mut Knowledge) -> bool),
}

impl Pass {
    /// Whether the back ends depend on it, so that it runs even if it is turned off.
    pub fn is_required(&self) -> bool {
        [ALWAYS_INLINE.name, BUILTINS.name].contains(&self.name)
    }
}

macro_rules! passes {
    ($($constant:ident $name:literal $work:ident($run:path) $summary:literal;)*) => {
        $(static $constant: Pass = Pass { name: $name, summary: $summary, work: Work::$work($run) };)*

        /// Every pass, once.
        pub fn passes() -> &'static [&'static Pass] {
            static ALL: &[&Pass] = &[$(&$constant),*];
            ALL
        }
    };
}

passes! {
    ALWAYS_INLINE "always-inline" Function(inline::run_required) "Inlines always_inline functions";
    INLINE "inline" Function(inline::run) "Inlines calls where the gain is worth the size";
    SROA "sroa" Function(sroa::run) "Splits stack objects into SSA values";
    SIMPLIFY_CFG "simplify-cfg" Function(simplify_cfg::run) "Folds branches, merges blocks and skips empty ones";
    INSTCOMBINE "instcombine" Function(instcombine::run) "Rewrites instructions into a simpler, canonical form";
    GVN "gvn" Function(gvn::run) "Removes repeated computations and loads";
    FORM_SWITCH "form-switch" Function(form_switch::run) "Makes a switch of a chain of equality tests";
    JOIN_TESTS "join-tests" Function(join_tests::of_one_value) "Joins chained tests of one value";
    IF_CONVERT "if-convert" Function(if_convert::run) "Turns short branches into selects";
    BUILTINS "builtins" Function(builtins::run) "Answers __builtin_constant_p and __builtin_object_size";
    GLOBAL_DCE "global-dce" Module(globals::remove_unused) "Removes unused functions and data";
    ARGUMENTS "arguments" Module(interprocedural::run) "Propagates arguments into static functions, and drops unused ones";
    GLOBALS "globals" Module(globals::analyse) "Finds what static variables hold, and whether pointers reach them";
    SWITCH_TABLE "switch-table" Module(switch_table::run) "Turns a switch that picks constants into a table";
    CRC_TABLE "crc-table" Module(crc_table::run) "Turns a bit-at-a-time CRC loop into a table";
    PROPAGATE "propagate" Function(propagate::run) "Propagates constants, known bits and ranges";
    JUMP_THREADING "jump-threading" Function(jump_threading::run) "Skips tests whose outcome a path has settled";
    DCE "dce" Function(dce::run) "Removes unused instructions and unused bits";
    ROTATE "loop-rotate" Function(rotate::run) "Moves a loop's test to its end";
    NARROW_START "narrow-start" Function(narrow_start::run) "Tests before a loop that a variable starts as narrow as it stays";
    LICM "licm" Function(licm::run) "Hoists invariants, and keeps memory in registers across loops";
    UNSWITCH "unswitch" Function(unswitch::run) "Gives each outcome of an invariant test its own loop";
    LOOP_IDIOMS "loop-idioms" Function(loop_idioms::run) "Makes fill and copy loops memset and memcpy, and removes idle loops";
    VECTORISE "vectorise" Function(vectorise::run) "Runs several iterations of a loop at once in NEON registers";
    PARTIAL_UNROLL "partial-unroll" Function(unroll::partial::run) "Unrolls small counted loops two or four times";
    UNROLL "unroll" Function(unroll::full::run) "Unrolls loops with few iterations completely";
    PEEL "peel" Function(unroll::first::run) "Runs the first iterations of a loop before it, to settle a test of its counter";
    LOAD_PRE "load-pre" Function(loads::run) "Removes loads that are redundant on most paths or round a loop";
    DEAD_STORES "dead-stores" Function(dead_stores::run) "Removes stores that are never read";
    EXPAND_MEMORY "expand-memory" Function(expand_memory::run) "Makes small fixed-size mem* calls loads and stores";
    MERGE_MEMORY "merge-memory" Function(merge_memory::run) "Merges neighbouring narrow loads and stores";
    STRENGTH_REDUCE "strength-reduce" Function(strength_reduce::run) "Fits loop counters to the addressing modes";
    REASSOCIATE "reassociate" Function(reassociate::run) "Regroups sums so that their invariant parts leave loops";
    MERGE_BRANCHES "merge-branches" Function(join_tests::of_any_values) "Joins chained tests into one branch";
    SINK "sink" Function(sink::run) "Moves instructions down to the rarer blocks that use them";
    TYPE_PROMOTION "type-promotion" Function(type_promotion::run) "Widens narrow values so that extensions run least often";
    CODEGEN_PREPARE "codegen-prepare" Function(codegen_prepare::run) "Moves extensions and addresses to where they fold";
}

#[derive(Clone, Copy)]
pub(crate) enum Step {
    Run(&'static Pass),
    All(&'static [Step]),
    /// Runs the second steps only if the first changed something.
    Then(&'static [Step], &'static [Step]),
    /// Steps that a huge function does without: they make it larger, or go over it many times.
    UnlessHuge(&'static [Step]),
}

#[derive(Clone, Copy)]
pub(crate) enum Stage<'a> {
    /// Each function after those it calls, which have been summarised by then.
    BottomUp(&'a [Step]),
    Each(&'a [Step]),
    Whole(&'static Pass),
}

use Stage::*;
use Step::*;

static UNOPTIMISED: &[Stage] = &[BottomUp(&[Run(&ALWAYS_INLINE)]), Each(&[Run(&BUILTINS)]), Whole(&GLOBAL_DCE)];

static TIDY: &[Step] = &[Run(&INSTCOMBINE), Run(&SIMPLIFY_CFG)];

static CANONICALISE: &[Step] = &[
    Run(&SROA),
    Run(&SIMPLIFY_CFG),
    Run(&INSTCOMBINE),
    Run(&GVN),
    Then(&[Run(&FORM_SWITCH), Run(&JOIN_TESTS), Run(&JUMP_THREADING), Run(&SIMPLIFY_CFG), Run(&IF_CONVERT)], TIDY),
    Then(&[Run(&SROA)], &[Run(&INSTCOMBINE), Run(&GVN)]),
];

/// Work before inlining is repeated in every caller, so the first stage only makes functions small.
static OPTIMISED: &[Stage] = &[
    BottomUp(&[
        Run(&ALWAYS_INLINE),
        Run(&INLINE),
        All(CANONICALISE),
        // Calls through constant pointers have become direct.
        Then(&[Run(&ALWAYS_INLINE), Run(&INLINE)], CANONICALISE),
    ]),
    Whole(&GLOBAL_DCE),
    Whole(&ARGUMENTS),
    Whole(&SWITCH_TABLE),
    Whole(&CRC_TABLE),
    Whole(&GLOBALS),
    Each(&[
        Then(&[Run(&BUILTINS)], TIDY),
        Run(&ROTATE),
        UnlessHuge(&[Run(&NARROW_START), Run(&PROPAGATE)]),
        Run(&LICM),
        UnlessHuge(&[Run(&UNROLL), Run(&PEEL), Run(&UNSWITCH)]),
        All(CANONICALISE),
        Run(&LOOP_IDIOMS),
        Run(&EXPAND_MEMORY),
        Run(&MERGE_MEMORY),
        Then(&[Run(&LOAD_PRE)], &[Run(&GVN)]),
        Run(&LICM),
        Run(&DEAD_STORES),
        Run(&DCE),
        Run(&INSTCOMBINE),
        UnlessHuge(&[
            Then(&[Run(&VECTORISE)], &[Run(&SIMPLIFY_CFG), Then(&[Run(&UNROLL)], TIDY), Run(&LICM)]),
            Then(&[Run(&PARTIAL_UNROLL)], &[Run(&SIMPLIFY_CFG), Run(&INSTCOMBINE), Run(&MERGE_MEMORY)]),
        ]),
        // From here on the form is the target's, and InstCombine would undo it.
        Run(&STRENGTH_REDUCE),
        Run(&REASSOCIATE),
        Run(&MERGE_BRANCHES),
        Run(&TYPE_PROMOTION),
        Run(&CODEGEN_PREPARE),
        Run(&SINK),
        Run(&SIMPLIFY_CFG),
    ]),
    Whole(&GLOBAL_DCE),
];

pub(crate) fn stages(level: OptLevel) -> &'static [Stage<'static>] {
    if level == OptLevel::O0 { UNOPTIMISED } else { OPTIMISED }
}
