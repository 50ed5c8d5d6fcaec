; InstCombine's idioms, which random functions rarely spell. Checks written by --bless.
; RUN: -emit-llvm --passes=instcombine

@greeting = private constant [8 x i8] c"hello\00x\00"

; CHECK-LABEL: define dso_local i8 @constants_last(i8 %x, i8 %y) {
; CHECK-NEXT: b0:
; CHECK-NEXT: %t0 = add i8 %x, %y
; CHECK-NEXT: %sum = add i8 %t0, 7
; CHECK-NEXT: ret i8 %sum
; CHECK-NEXT: }
define i8 @constants_last(i8 %x, i8 %y) {
  %a = add i8 %x, 3
  %b = add i8 %y, 4
  %sum = add i8 %a, %b
  ret i8 %sum
}

; CHECK-LABEL: define dso_local i32 @swap_four(i32 %x) {
; CHECK-NEXT: b0:
; CHECK-NEXT: %all = call i32 @llvm.bswap.i32(i32 %x)
; CHECK-NEXT: ret i32 %all
; CHECK-NEXT: }
define i32 @swap_four(i32 %x) {
  %a = shl i32 %x, 24
  %b0 = shl i32 %x, 8
  %b = and i32 %b0, 16711680
  %c0 = lshr i32 %x, 8
  %c = and i32 %c0, 65280
  %d = lshr i32 %x, 24
  %ab = or i32 %a, %b
  %abc = or i32 %ab, %c
  %all = or i32 %abc, %d
  ret i32 %all
}

; CHECK-LABEL: define dso_local i32 @swap_low_two(i32 %x) {
; CHECK-NEXT: b0:
; CHECK-NEXT: %t0 = trunc i32 %x to i16
; CHECK-NEXT: %t1 = call i16 @llvm.bswap.i16(i16 %t0)
; CHECK-NEXT: %both = zext i16 %t1 to i32
; CHECK-NEXT: ret i32 %both
; CHECK-NEXT: }
define i32 @swap_low_two(i32 %x) {
  %low = and i32 %x, 255
  %up = shl i32 %low, 8
  %shifted = lshr i32 %x, 8
  %down = and i32 %shifted, 255
  %both = or i32 %up, %down
  ret i32 %both
}

; CHECK-LABEL: define dso_local i32 @rotate_by_constant(i32 %x) {
; CHECK-NEXT: b0:
; CHECK-NEXT: %both = call i32 @llvm.fshr.i32(i32 %x, i32 %x, i32 27)
; CHECK-NEXT: ret i32 %both
; CHECK-NEXT: }
define i32 @rotate_by_constant(i32 %x) {
  %left = shl i32 %x, 5
  %right = lshr i32 %x, 27
  %both = xor i32 %left, %right
  ret i32 %both
}

; CHECK-LABEL: define dso_local i64 @rotate_by_masked(i64 %x, i8 %n) {
; CHECK-NEXT: b0:
; CHECK-NEXT: %t0 = sub i8 0, %n
; CHECK-NEXT: %t1 = zext i8 %t0 to i64
; CHECK-NEXT: %both = call i64 @llvm.fshr.i64(i64 %x, i64 %x, i64 %t1)
; CHECK-NEXT: ret i64 %both
; CHECK-NEXT: }
define i64 @rotate_by_masked(i64 %x, i8 %n) {
  %count = zext i8 %n to i64
  %up = and i64 %count, 63
  %negated = sub i64 0, %count
  %down = and i64 %negated, 63
  %left = shl i64 %x, %up
  %right = lshr i64 %x, %down
  %both = or i64 %left, %right
  ret i64 %both
}

; Must not fire: the amounts do not add up to the width.
; CHECK-LABEL: define dso_local i32 @not_a_rotation(i32 %x) {
; CHECK-NEXT: b0:
; CHECK-NEXT: %left = shl i32 %x, 5
; CHECK-NEXT: %right = lshr i32 %x, 28
; CHECK-NEXT: %both = or disjoint i32 %left, %right
; CHECK-NEXT: ret i32 %both
; CHECK-NEXT: }
define i32 @not_a_rotation(i32 %x) {
  %left = shl i32 %x, 5
  %right = lshr i32 %x, 28
  %both = or i32 %left, %right
  ret i32 %both
}

; CHECK-LABEL: define dso_local i8 @clamp(i8 %x) {
; CHECK-NEXT: b0:
; CHECK-NEXT: %capped = call i8 @llvm.smin.i8(i8 %x, i8 40)
; CHECK-NEXT: %clamped = call i8 @llvm.smax.i8(i8 %capped, i8 -7)
; CHECK-NEXT: ret i8 %clamped
; CHECK-NEXT: }
define i8 @clamp(i8 %x) {
  %high = icmp sgt i8 %x, 40
  %capped = select i1 %high, i8 40, i8 %x
  %low = icmp slt i8 %x, -7
  %clamped = select i1 %low, i8 -7, i8 %capped
  ret i8 %clamped
}

; CHECK-LABEL: define dso_local i8 @clamp_narrowed(i16 %x) {
; CHECK-NEXT: b0:
; CHECK-NEXT: %t0 = call i16 @llvm.smax.i16(i16 %x, i16 -128)
; CHECK-NEXT: %t1 = call i16 @llvm.smin.i16(i16 %t0, i16 127)
; CHECK-NEXT: %clamped = trunc i16 %t1 to i8
; CHECK-NEXT: ret i8 %clamped
; CHECK-NEXT: }
define i8 @clamp_narrowed(i16 %x) {
  %narrow = trunc i16 %x to i8
  %low = icmp slt i16 %x, -128
  %raised = select i1 %low, i8 -128, i8 %narrow
  %high = icmp sgt i16 %x, 127
  %clamped = select i1 %high, i8 127, i8 %raised
  ret i8 %clamped
}

; Must not fire: the limits cross.
; CHECK-LABEL: define dso_local i8 @crossed_limits(i8 %x) {
; CHECK-NEXT: b0:
; CHECK-NEXT: %capped = call i8 @llvm.smin.i8(i8 %x, i8 4)
; CHECK-NEXT: %low = icmp slt i8 %x, 9
; CHECK-NEXT: %result = select i1 %low, i8 9, i8 %capped
; CHECK-NEXT: ret i8 %result
; CHECK-NEXT: }
define i8 @crossed_limits(i8 %x) {
  %high = icmp sgt i8 %x, 4
  %capped = select i1 %high, i8 4, i8 %x
  %low = icmp slt i8 %x, 9
  %result = select i1 %low, i8 9, i8 %capped
  ret i8 %result
}

; CHECK-LABEL: define dso_local i32 @there_and_back(i32 %x) {
; CHECK-NEXT: b0:
; CHECK-NEXT: ret i32 %x
; CHECK-NEXT: }
define i32 @there_and_back(i32 %x) {
  %float = bitcast i32 %x to float
  %bits = bitcast float %float to i32
  ret i32 %bits
}

; CHECK-LABEL: define dso_local float @loaded_as_used(ptr %p) {
; CHECK-NEXT: b0:
; CHECK-NEXT: %float = load float, ptr %p, align 4
; CHECK-NEXT: ret float %float
; CHECK-NEXT: }
define float @loaded_as_used(ptr %p) {
  %bits = load i32, ptr %p
  %float = bitcast i32 %bits to float
  ret float %float
}

; CHECK-LABEL: define dso_local i1 @floats_stay_narrow(float %x, float %y) {
; CHECK-NEXT: b0:
; CHECK-NEXT: %narrow = fmul float %x, 2.500000e-1
; CHECK-NEXT: %less = fcmp olt float %narrow, %y
; CHECK-NEXT: ret i1 %less
; CHECK-NEXT: }
define i1 @floats_stay_narrow(float %x, float %y) {
  %wide_x = fpext float %x to double
  %quarter = fdiv double %wide_x, 4.0
  %narrow = fptrunc double %quarter to float
  %a = fpext float %narrow to double
  %b = fpext float %y to double
  %less = fcmp olt double %a, %b
  ret i1 %less
}

; Must not fire: a tenth is not exact, in either width.
; CHECK-LABEL: define dso_local float @inexact_constant(float %x) {
; CHECK-NEXT: b0:
; CHECK-NEXT: %wide = fpext float %x to double
; CHECK-NEXT: %tenth = fdiv double %wide, 1.000000e1
; CHECK-NEXT: %scaled = fmul double %tenth, 1.000000e-1
; CHECK-NEXT: %narrow = fptrunc double %scaled to float
; CHECK-NEXT: ret float %narrow
; CHECK-NEXT: }
define float @inexact_constant(float %x) {
  %wide = fpext float %x to double
  %tenth = fdiv double %wide, 10.0
  %scaled = fmul double %tenth, 0.1
  %narrow = fptrunc double %scaled to float
  ret float %narrow
}

; CHECK-LABEL: define dso_local i64 @pointers_of_one_base(ptr %p, i8 %a, i8 %b) {
; CHECK-NEXT: b0:
; CHECK-NEXT: %wide_a = zext i8 %a to i64
; CHECK-NEXT: %wide_b = zext i8 %b to i64
; CHECK-NEXT: %before = icmp ult i8 %a, %b
; CHECK-NEXT: %distance = sub i64 %wide_b, %wide_a
; CHECK-NEXT: %result = select i1 %before, i64 %distance, i64 0
; CHECK-NEXT: ret i64 %result
; CHECK-NEXT: }
define i64 @pointers_of_one_base(ptr %p, i8 %a, i8 %b) {
  %wide_a = zext i8 %a to i64
  %wide_b = zext i8 %b to i64
  %x = getelementptr inbounds i8, ptr %p, i64 %wide_a
  %y = getelementptr inbounds i8, ptr %p, i64 %wide_b
  %before = icmp ult ptr %x, %y
  %from = ptrtoint ptr %x to i64
  %to = ptrtoint ptr %y to i64
  %distance = sub i64 %to, %from
  %result = select i1 %before, i64 %distance, i64 0
  ret i64 %result
}

; CHECK-LABEL: define dso_local i8 @field_of_element(ptr %p, i8 %i) {
; CHECK-NEXT: b0:
; CHECK-NEXT: %index = zext i8 %i to i64
; CHECK-NEXT: %t0 = getelementptr i8, ptr %p, i64 %index
; CHECK-NEXT: %element = getelementptr i8, ptr %t0, i64 6
; CHECK-NEXT: %value = load i8, ptr %element, align 1
; CHECK-NEXT: ret i8 %value
; CHECK-NEXT: }
define i8 @field_of_element(ptr %p, i8 %i) {
  %index = zext i8 %i to i64
  %array = getelementptr i8, ptr %p, i64 6
  %element = getelementptr i8, ptr %array, i64 %index
  %value = load i8, ptr %element
  ret i8 %value
}

; CHECK-LABEL: define dso_local i64 @length_of_literal() {
; CHECK-NEXT: b0:
; CHECK-NEXT: ret i64 4
; CHECK-NEXT: }
define i64 @length_of_literal() {
  %length = call i64 @strlen(ptr getelementptr (i8, ptr @greeting, i64 1))
  ret i64 %length
}

; CHECK-LABEL: define dso_local i1 @same_four_bytes(ptr %p, ptr %q) {
; CHECK-NEXT: b0:
; CHECK-NEXT: %t0 = load i32, ptr %p, align 1
; CHECK-NEXT: %t1 = load i32, ptr %q, align 1
; CHECK-NEXT: %same = icmp eq i32 %t0, %t1
; CHECK-NEXT: ret i1 %same
; CHECK-NEXT: }
define i1 @same_four_bytes(ptr %p, ptr %q) {
  %order = call i32 @memcmp(ptr %p, ptr %q, i64 4)
  %same = icmp eq i32 %order, 0
  ret i1 %same
}

declare i64 @strlen(ptr) "c-library"
declare i32 @memcmp(ptr, ptr, i64) "c-library"

; CHECK-LABEL: define dso_local i1 @above_infinity(float %x) {
; CHECK-NEXT: b0:
; CHECK-NEXT: ret i1 false
; CHECK-NEXT: }
define i1 @above_infinity(float %x) {
  %above = fcmp ogt float %x, 0x7FF0000000000000
  ret i1 %above
}

; CHECK-LABEL: define dso_local i8 @bit_from_the_top(i8 %position) {
; CHECK-NEXT: b0:
; CHECK-NEXT: %t0 = xor i8 %position, -1
; CHECK-NEXT: %amount = and i8 %t0, 7
; CHECK-NEXT: ret i8 %amount
; CHECK-NEXT: }
define i8 @bit_from_the_top(i8 %position) {
  %low = and i8 %position, 7
  %amount = sub i8 7, %low
  ret i8 %amount
}
