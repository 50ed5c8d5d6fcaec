; Joined tests of the bits of one value become one test, however they arrive. Checks written by --bless.
; RUN: -emit-llvm --passes=instcombine,if-convert,instcombine

; CHECK-LABEL: define dso_local i1 @as_or(i8 %x) {
; CHECK-NEXT: b0:
; CHECK-NEXT: %t0 = and i8 %x, 9
; CHECK-NEXT: %either = icmp ne i8 %t0, 0
; CHECK-NEXT: ret i1 %either
; CHECK-NEXT: }
define i1 @as_or(i8 %x) {
  %a = and i8 %x, 1
  %b = and i8 %x, 8
  %has_a = icmp ne i8 %a, 0
  %has_b = icmp ne i8 %b, 0
  %either = or i1 %has_a, %has_b
  ret i1 %either
}

; CHECK-LABEL: define dso_local i32 @as_select_of_ints(i8 %x) {
; CHECK-NEXT: b0:
; CHECK-NEXT: %t0 = and i8 %x, 66
; CHECK-NEXT: %t1 = icmp ne i8 %t0, 0
; CHECK-NEXT: %either = zext i1 %t1 to i32
; CHECK-NEXT: ret i32 %either
; CHECK-NEXT: }
define i32 @as_select_of_ints(i8 %x) {
  %a = and i8 %x, 2
  %b = and i8 %x, 64
  %lacks_a = icmp eq i8 %a, 0
  %has_b = icmp ne i8 %b, 0
  %b_as_int = zext i1 %has_b to i32
  %either = select i1 %lacks_a, i32 %b_as_int, i32 1
  ret i32 %either
}

; CHECK-LABEL: define dso_local i32 @as_phi_zero_extended(i8 %x) {
; CHECK-NEXT: b0:
; CHECK-NEXT: %t0 = and i8 %x, 3
; CHECK-NEXT: %t1 = icmp ne i8 %t0, 0
; CHECK-NEXT: %wide = zext i1 %t1 to i32
; CHECK-NEXT: ret i32 %wide
; CHECK-NEXT: }
define i32 @as_phi_zero_extended(i8 %x) {
entry:
  %a = and i8 %x, 2
  %has_a = icmp ne i8 %a, 0
  br i1 %has_a, label %join, label %second
second:
  %b = and i8 %x, 1
  %has_b = icmp ne i8 %b, 0
  br label %join
join:
  %either = phi i1 [ true, %entry ], [ %has_b, %second ]
  %wide = zext i1 %either to i32
  ret i32 %wide
}

; CHECK-LABEL: define dso_local i32 @as_phi_sign_extended(i8 %x) {
; CHECK-NEXT: b0:
; CHECK-NEXT: %t0 = and i8 %x, 20
; CHECK-NEXT: %t1 = icmp eq i8 %t0, 20
; CHECK-NEXT: %wide = sext i1 %t1 to i32
; CHECK-NEXT: ret i32 %wide
; CHECK-NEXT: }
define i32 @as_phi_sign_extended(i8 %x) {
entry:
  %a = and i8 %x, 16
  %has_a = icmp ne i8 %a, 0
  br i1 %has_a, label %second, label %join
second:
  %b = and i8 %x, 4
  %has_b = icmp ne i8 %b, 0
  br label %join
join:
  %both = phi i1 [ false, %entry ], [ %has_b, %second ]
  %wide = sext i1 %both to i32
  ret i32 %wide
}

; CHECK-LABEL: define dso_local i1 @set_and_clear(i8 %x) {
; CHECK-NEXT: b0:
; CHECK-NEXT: %t0 = and i8 %x, -122
; CHECK-NEXT: %both = icmp eq i8 %t0, -128
; CHECK-NEXT: ret i1 %both
; CHECK-NEXT: }
define i1 @set_and_clear(i8 %x) {
  %negative = icmp slt i8 %x, 0
  %b = and i8 %x, 6
  %lacks_b = icmp eq i8 %b, 0
  %both = select i1 %negative, i1 %lacks_b, i1 false
  ret i1 %both
}

; Must not fire: "some of these and some of those" is not one mask.
; CHECK-LABEL: define dso_local i1 @some_of_each(i8 %x) {
; CHECK-NEXT: b0:
; CHECK-NEXT: %a = and i8 %x, 3
; CHECK-NEXT: %b = and i8 %x, 48
; CHECK-NEXT: %has_a = icmp ne i8 %a, 0
; CHECK-NEXT: %has_b = icmp ne i8 %b, 0
; CHECK-NEXT: %both = and i1 %has_a, %has_b
; CHECK-NEXT: ret i1 %both
; CHECK-NEXT: }
define i1 @some_of_each(i8 %x) {
  %a = and i8 %x, 3
  %b = and i8 %x, 48
  %has_a = icmp ne i8 %a, 0
  %has_b = icmp ne i8 %b, 0
  %both = and i1 %has_a, %has_b
  ret i1 %both
}

; Must not fire: the second test may be poison where the first has decided.
; CHECK-LABEL: define dso_local i1 @second_may_be_poison(i8 %x, i8 %y) {
; CHECK-NEXT: b0:
; CHECK-NEXT: %x_is_zero = icmp eq i8 %x, 0
; CHECK-NEXT: %next = add nsw i8 %y, %x
; CHECK-NEXT: %next_is_zero = icmp eq i8 %next, 0
; CHECK-NEXT: %both = select i1 %x_is_zero, i1 %next_is_zero, i1 false
; CHECK-NEXT: ret i1 %both
; CHECK-NEXT: }
define i1 @second_may_be_poison(i8 %x, i8 %y) {
  %x_is_zero = icmp eq i8 %x, 0
  %next = add nsw i8 %y, %x
  %next_is_zero = icmp eq i8 %next, 0
  %both = select i1 %x_is_zero, i1 %next_is_zero, i1 false
  ret i1 %both
}

; The extension still folds into a phi of `i1`.
; CHECK-LABEL: define dso_local i32 @extension_into_phi(i1 %which, i8 %x, ptr %p) {
; CHECK-NEXT: b0:
; CHECK-NEXT: br i1 %which, label %b1, label %b2
; CHECK-NEXT: b1:
; CHECK-NEXT: store i8 0, ptr %p, align 1
; CHECK-NEXT: %small = icmp ult i8 %x, 7
; CHECK-NEXT: %t0 = sext i1 %small to i32
; CHECK-NEXT: br label %b2
; CHECK-NEXT: b2:
; CHECK-NEXT: %wide = phi i32 [ -1, %b0 ], [ %t0, %b1 ]
; CHECK-NEXT: ret i32 %wide
; CHECK-NEXT: }
define i32 @extension_into_phi(i1 %which, i8 %x, ptr %p) {
entry:
  br i1 %which, label %test, label %join
test:
  store i8 0, ptr %p
  %small = icmp ult i8 %x, 7
  br label %join
join:
  %result = phi i1 [ true, %entry ], [ %small, %test ]
  %wide = sext i1 %result to i32
  ret i32 %wide
}

; CHECK-LABEL: define dso_local i1 @quotient_is_zero(i8 %x) {
; CHECK-NEXT: b0:
; CHECK-NEXT: %is_zero = icmp ult i8 %x, 10
; CHECK-NEXT: ret i1 %is_zero
; CHECK-NEXT: }
define i1 @quotient_is_zero(i8 %x) {
  %quotient = udiv i8 %x, 10
  %is_zero = icmp eq i8 %quotient, 0
  ret i1 %is_zero
}

; CHECK-LABEL: define dso_local i1 @signed_quotient_is(i8 %x) {
; CHECK-NEXT: b0:
; CHECK-NEXT: %t0 = add i8 %x, 27
; CHECK-NEXT: %is_three = icmp ult i8 %t0, 7
; CHECK-NEXT: ret i1 %is_three
; CHECK-NEXT: }
define i1 @signed_quotient_is(i8 %x) {
  %quotient = sdiv i8 %x, -7
  %is_three = icmp eq i8 %quotient, 3
  ret i1 %is_three
}

; CHECK-LABEL: define dso_local i1 @quotient_by_minus_one(i8 %x) {
; CHECK-NEXT: b0:
; CHECK-NEXT: %differs = icmp ne i8 %x, 0
; CHECK-NEXT: ret i1 %differs
; CHECK-NEXT: }
define i1 @quotient_by_minus_one(i8 %x) {
  %quotient = sdiv i8 %x, -1
  %differs = icmp ne i8 %quotient, 0
  ret i1 %differs
}

; Must not fire: an unsigned order on a signed quotient is not a range of dividends.
; CHECK-LABEL: define dso_local i1 @mixed_signedness(i8 %x) {
; CHECK-NEXT: b0:
; CHECK-NEXT: %quotient = sdiv i8 %x, 3
; CHECK-NEXT: %above = icmp ugt i8 %quotient, 5
; CHECK-NEXT: ret i1 %above
; CHECK-NEXT: }
define i1 @mixed_signedness(i8 %x) {
  %quotient = sdiv i8 %x, 3
  %above = icmp ugt i8 %quotient, 5
  ret i1 %above
}
