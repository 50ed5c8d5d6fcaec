; TypePromotion by itself, on forms that InstCombine has not tidied. Checks written by --bless.
; RUN: -emit-llvm --passes=type-promotion
; RUN(THUMB): -emit-llvm --passes=type-promotion --target=thumb

; The phi takes the width that its extension asks for, and the loads extend for free.
; CHECK-LABEL: define dso_local i32 @phi_of_loads(ptr %table) {
; CHECK-NEXT: b0:
; CHECK-NEXT: %first = load i8, ptr %table, align 1
; CHECK-NEXT: %t0 = zext i8 %first to i64
; CHECK-NEXT: br label %b1
; CHECK-NEXT: b1:
; CHECK-NEXT: %at = phi i64 [ %t0, %b0 ], [ %t1, %b1 ]
; CHECK-NEXT: %at.1 = trunc nsw i64 %at to i32
; CHECK-NEXT: %slot = getelementptr i8, ptr %table, i64 %at
; CHECK-NEXT: %next = load i8, ptr %slot, align 1
; CHECK-NEXT: %t1 = zext i8 %next to i64
; CHECK-NEXT: %more = icmp ugt i8 %next, 9
; CHECK-NEXT: br i1 %more, label %b1, label %b2
; CHECK-NEXT: b2:
; CHECK-NEXT: ret i32 %at.1
; CHECK-NEXT: }
; THUMB-LABEL: define dso_local i32 @phi_of_loads(ptr %table) {
; THUMB-NEXT: b0:
; THUMB-NEXT: %first = load i8, ptr %table, align 1
; THUMB-NEXT: %t0 = zext i8 %first to i32
; THUMB-NEXT: br label %b1
; THUMB-NEXT: b1:
; THUMB-NEXT: %at = phi i32 [ %t0, %b0 ], [ %t1, %b1 ]
; THUMB-NEXT: %slot = getelementptr i8, ptr %table, i32 %at
; THUMB-NEXT: %next = load i8, ptr %slot, align 1
; THUMB-NEXT: %t1 = zext i8 %next to i32
; THUMB-NEXT: %more = icmp ugt i8 %next, 9
; THUMB-NEXT: br i1 %more, label %b1, label %b2
; THUMB-NEXT: b2:
; THUMB-NEXT: ret i32 %at
; THUMB-NEXT: }
define i32 @phi_of_loads(ptr %table) {
entry:
  %first = load i8, ptr %table
  br label %loop
loop:
  %at = phi i8 [ %first, %entry ], [ %next, %loop ]
  %index = zext i8 %at to i32
  %slot = getelementptr i8, ptr %table, i32 %index
  %next = load i8, ptr %slot
  %more = icmp ugt i8 %next, 9
  br i1 %more, label %loop, label %done
done:
  ret i32 %index
}

; The store and the return get the narrow value; the float phi is left alone.
; CHECK-LABEL: define dso_local i16 @narrow_users(ptr %from, ptr %to, i1 %which, float %x) {
; CHECK-NEXT: b0:
; CHECK-NEXT: br i1 %which, label %b1, label %b2
; CHECK-NEXT: b1:
; CHECK-NEXT: %value = load i16, ptr %from, align 2
; CHECK-NEXT: %t0 = zext i16 %value to i32
; CHECK-NEXT: br label %b2
; CHECK-NEXT: b2:
; CHECK-NEXT: %either = phi i32 [ 65534, %b0 ], [ %t0, %b1 ]
; CHECK-NEXT: %scale = phi float [ 1.000000e0, %b0 ], [ %x, %b1 ]
; CHECK-NEXT: %either.1 = trunc nuw i32 %either to i16
; CHECK-NEXT: store float %scale, ptr %from, align 4
; CHECK-NEXT: store i16 %either.1, ptr %to, align 2
; CHECK-NEXT: %large = icmp ugt i32 %either, 1000
; CHECK-NEXT: %result = select i1 %large, i16 7, i16 %either.1
; CHECK-NEXT: ret i16 %result
; CHECK-NEXT: }
; THUMB-LABEL: define dso_local i16 @narrow_users(ptr %from, ptr %to, i1 %which, float %x) {
; THUMB-NEXT: b0:
; THUMB-NEXT: br i1 %which, label %b1, label %b2
; THUMB-NEXT: b1:
; THUMB-NEXT: %value = load i16, ptr %from, align 2
; THUMB-NEXT: %t0 = zext i16 %value to i32
; THUMB-NEXT: br label %b2
; THUMB-NEXT: b2:
; THUMB-NEXT: %either = phi i32 [ 65534, %b0 ], [ %t0, %b1 ]
; THUMB-NEXT: %scale = phi float [ 1.000000e0, %b0 ], [ %x, %b1 ]
; THUMB-NEXT: %either.1 = trunc nuw i32 %either to i16
; THUMB-NEXT: store float %scale, ptr %from, align 4
; THUMB-NEXT: store i16 %either.1, ptr %to, align 2
; THUMB-NEXT: %large = icmp ugt i32 %either, 1000
; THUMB-NEXT: %result = select i1 %large, i16 7, i16 %either.1
; THUMB-NEXT: ret i16 %result
; THUMB-NEXT: }
define i16 @narrow_users(ptr %from, ptr %to, i1 %which, float %x) {
entry:
  br i1 %which, label %loaded, label %join
loaded:
  %value = load i16, ptr %from
  br label %join
join:
  %either = phi i16 [ %value, %loaded ], [ -2, %entry ]
  %scale = phi float [ %x, %loaded ], [ 1.0, %entry ]
  store float %scale, ptr %from
  store i16 %either, ptr %to
  %large = icmp ugt i16 %either, 1000
  %result = select i1 %large, i16 7, i16 %either
  ret i16 %result
}

; A signed compare promotes by sign extension.
; CHECK-LABEL: define dso_local i1 @signed_web(ptr %p, i1 %which) {
; CHECK-NEXT: b0:
; CHECK-NEXT: %a = load i8, ptr %p, align 1
; CHECK-NEXT: %t0 = sext i8 %a to i32
; CHECK-NEXT: %either = select i1 %which, i32 %t0, i32 -5
; CHECK-NEXT: %less = icmp slt i32 %either, 20
; CHECK-NEXT: ret i1 %less
; CHECK-NEXT: }
; THUMB-LABEL: define dso_local i1 @signed_web(ptr %p, i1 %which) {
; THUMB-NEXT: b0:
; THUMB-NEXT: %a = load i8, ptr %p, align 1
; THUMB-NEXT: %t0 = sext i8 %a to i32
; THUMB-NEXT: %either = select i1 %which, i32 %t0, i32 -5
; THUMB-NEXT: %less = icmp slt i32 %either, 20
; THUMB-NEXT: ret i1 %less
; THUMB-NEXT: }
define i1 @signed_web(ptr %p, i1 %which) {
  %a = load i8, ptr %p
  %either = select i1 %which, i8 %a, i8 -5
  %less = icmp slt i8 %either, 20
  ret i1 %less
}

; The subtraction may wrap, but wrapping further changes nothing for the compare.
; CHECK-LABEL: define dso_local i1 @safe_wrap(ptr %p, i1 %which) {
; CHECK-NEXT: b0:
; CHECK-NEXT: %a = load i8, ptr %p, align 1
; CHECK-NEXT: %t0 = zext i8 %a to i32
; CHECK-NEXT: %either = select i1 %which, i32 %t0, i32 3
; CHECK-NEXT: %t1 = add i32 %either, -48
; CHECK-NEXT: %is_digit = icmp ult i32 %t1, 10
; CHECK-NEXT: ret i1 %is_digit
; CHECK-NEXT: }
; THUMB-LABEL: define dso_local i1 @safe_wrap(ptr %p, i1 %which) {
; THUMB-NEXT: b0:
; THUMB-NEXT: %a = load i8, ptr %p, align 1
; THUMB-NEXT: %t0 = zext i8 %a to i32
; THUMB-NEXT: %either = select i1 %which, i32 %t0, i32 3
; THUMB-NEXT: %t1 = add i32 %either, -48
; THUMB-NEXT: %is_digit = icmp ult i32 %t1, 10
; THUMB-NEXT: ret i1 %is_digit
; THUMB-NEXT: }
define i1 @safe_wrap(ptr %p, i1 %which) {
  %a = load i8, ptr %p
  %either = select i1 %which, i8 %a, i8 3
  %digit = add i8 %either, -48
  %is_digit = icmp ult i8 %digit, 10
  ret i1 %is_digit
}

; Here some wrapped results pass the compare, so the bound has to wrap along.
; CHECK-LABEL: define dso_local i1 @safe_wrap_moves_bound(ptr %p, i1 %which) {
; CHECK-NEXT: b0:
; CHECK-NEXT: %a = load i8, ptr %p, align 1
; CHECK-NEXT: %t0 = zext i8 %a to i32
; CHECK-NEXT: %either = select i1 %which, i32 %t0, i32 3
; CHECK-NEXT: %t1 = add i32 %either, -254
; CHECK-NEXT: %passes = icmp ult i32 %t1, -6
; CHECK-NEXT: ret i1 %passes
; CHECK-NEXT: }
; THUMB-LABEL: define dso_local i1 @safe_wrap_moves_bound(ptr %p, i1 %which) {
; THUMB-NEXT: b0:
; THUMB-NEXT: %a = load i8, ptr %p, align 1
; THUMB-NEXT: %t0 = zext i8 %a to i32
; THUMB-NEXT: %either = select i1 %which, i32 %t0, i32 3
; THUMB-NEXT: %t1 = add i32 %either, -254
; THUMB-NEXT: %passes = icmp ult i32 %t1, -6
; THUMB-NEXT: ret i1 %passes
; THUMB-NEXT: }
define i1 @safe_wrap_moves_bound(ptr %p, i1 %which) {
  %a = load i8, ptr %p
  %either = select i1 %which, i8 %a, i8 3
  %moved = add i8 %either, 2
  %passes = icmp ult i8 %moved, 250
  ret i1 %passes
}

; Must not fire: the sum wraps, so its extension stays.
; CHECK-LABEL: define dso_local i32 @wrapping_sum(ptr %p, ptr %q) {
; CHECK-NEXT: b0:
; CHECK-NEXT: %a = load i8, ptr %p, align 1
; CHECK-NEXT: %b = load i8, ptr %q, align 1
; CHECK-NEXT: %sum = add i8 %a, %b
; CHECK-NEXT: %wide = zext i8 %sum to i32
; CHECK-NEXT: ret i32 %wide
; CHECK-NEXT: }
; THUMB-LABEL: define dso_local i32 @wrapping_sum(ptr %p, ptr %q) {
; THUMB-NEXT: b0:
; THUMB-NEXT: %a = load i8, ptr %p, align 1
; THUMB-NEXT: %b = load i8, ptr %q, align 1
; THUMB-NEXT: %sum = add i8 %a, %b
; THUMB-NEXT: %wide = zext i8 %sum to i32
; THUMB-NEXT: ret i32 %wide
; THUMB-NEXT: }
define i32 @wrapping_sum(ptr %p, ptr %q) {
  %a = load i8, ptr %p
  %b = load i8, ptr %q
  %sum = add i8 %a, %b
  %wide = zext i8 %sum to i32
  ret i32 %wide
}

; Must not fire: a sum that does not wrap as signed may wrap as unsigned.
; CHECK-LABEL: define dso_local i32 @wrong_flag(ptr %p, ptr %q) {
; CHECK-NEXT: b0:
; CHECK-NEXT: %a = load i8, ptr %p, align 1
; CHECK-NEXT: %b = load i8, ptr %q, align 1
; CHECK-NEXT: %sum = add nsw i8 %a, %b
; CHECK-NEXT: %wide = zext i8 %sum to i32
; CHECK-NEXT: ret i32 %wide
; CHECK-NEXT: }
; THUMB-LABEL: define dso_local i32 @wrong_flag(ptr %p, ptr %q) {
; THUMB-NEXT: b0:
; THUMB-NEXT: %a = load i8, ptr %p, align 1
; THUMB-NEXT: %b = load i8, ptr %q, align 1
; THUMB-NEXT: %sum = add nsw i8 %a, %b
; THUMB-NEXT: %wide = zext i8 %sum to i32
; THUMB-NEXT: ret i32 %wide
; THUMB-NEXT: }
define i32 @wrong_flag(ptr %p, ptr %q) {
  %a = load i8, ptr %p
  %b = load i8, ptr %q
  %sum = add nsw i8 %a, %b
  %wide = zext i8 %sum to i32
  ret i32 %wide
}

; The argument is extended once, before the loop, and not on every iteration.
; CHECK-LABEL: define dso_local i32 @cut_before_loop(ptr %table, i8 %start) {
; CHECK-NEXT: b0:
; CHECK-NEXT: %t0 = zext i8 %start to i64
; CHECK-NEXT: br label %b1
; CHECK-NEXT: b1:
; CHECK-NEXT: %at = phi i64 [ %t0, %b0 ], [ %t1, %b1 ]
; CHECK-NEXT: %at.1 = trunc nsw i64 %at to i32
; CHECK-NEXT: %slot = getelementptr i8, ptr %table, i64 %at
; CHECK-NEXT: %next = load i8, ptr %slot, align 1
; CHECK-NEXT: %t1 = zext i8 %next to i64
; CHECK-NEXT: %more = icmp sgt i8 %next, -1
; CHECK-NEXT: br i1 %more, label %b1, label %b2
; CHECK-NEXT: b2:
; CHECK-NEXT: ret i32 %at.1
; CHECK-NEXT: }
; THUMB-LABEL: define dso_local i32 @cut_before_loop(ptr %table, i8 %start) {
; THUMB-NEXT: b0:
; THUMB-NEXT: %t0 = zext i8 %start to i32
; THUMB-NEXT: br label %b1
; THUMB-NEXT: b1:
; THUMB-NEXT: %at = phi i32 [ %t0, %b0 ], [ %t1, %b1 ]
; THUMB-NEXT: %slot = getelementptr i8, ptr %table, i32 %at
; THUMB-NEXT: %next = load i8, ptr %slot, align 1
; THUMB-NEXT: %t1 = zext i8 %next to i32
; THUMB-NEXT: %more = icmp sgt i8 %next, -1
; THUMB-NEXT: br i1 %more, label %b1, label %b2
; THUMB-NEXT: b2:
; THUMB-NEXT: ret i32 %at
; THUMB-NEXT: }
define i32 @cut_before_loop(ptr %table, i8 %start) {
entry:
  br label %loop
loop:
  %at = phi i8 [ %start, %entry ], [ %next, %loop ]
  %index = zext i8 %at to i32
  %slot = getelementptr i8, ptr %table, i32 %index
  %next = load i8, ptr %slot
  %more = icmp sgt i8 %next, -1
  br i1 %more, label %loop, label %done
done:
  ret i32 %index
}

; Must not fire: the one extension after the loop is rarer than any inside it.
; CHECK-LABEL: define dso_local i32 @cut_after_loop(i8 %step, i8 %count) {
; CHECK-NEXT: b0:
; CHECK-NEXT: br label %b1
; CHECK-NEXT: b1:
; CHECK-NEXT: %sum = phi i8 [ 0, %b0 ], [ %more, %b1 ]
; CHECK-NEXT: %left = phi i8 [ %count, %b0 ], [ %fewer, %b1 ]
; CHECK-NEXT: %more = add i8 %sum, %step
; CHECK-NEXT: %fewer = add i8 %left, -1
; CHECK-NEXT: %again = icmp sgt i8 %fewer, -1
; CHECK-NEXT: br i1 %again, label %b1, label %b2
; CHECK-NEXT: b2:
; CHECK-NEXT: %wide = zext i8 %more to i32
; CHECK-NEXT: ret i32 %wide
; CHECK-NEXT: }
; THUMB-LABEL: define dso_local i32 @cut_after_loop(i8 %step, i8 %count) {
; THUMB-NEXT: b0:
; THUMB-NEXT: br label %b1
; THUMB-NEXT: b1:
; THUMB-NEXT: %sum = phi i8 [ 0, %b0 ], [ %more, %b1 ]
; THUMB-NEXT: %left = phi i8 [ %count, %b0 ], [ %fewer, %b1 ]
; THUMB-NEXT: %more = add i8 %sum, %step
; THUMB-NEXT: %fewer = add i8 %left, -1
; THUMB-NEXT: %again = icmp sgt i8 %fewer, -1
; THUMB-NEXT: br i1 %again, label %b1, label %b2
; THUMB-NEXT: b2:
; THUMB-NEXT: %wide = zext i8 %more to i32
; THUMB-NEXT: ret i32 %wide
; THUMB-NEXT: }
define i32 @cut_after_loop(i8 %step, i8 %count) {
entry:
  br label %loop
loop:
  %sum = phi i8 [ 0, %entry ], [ %more, %loop ]
  %left = phi i8 [ %count, %entry ], [ %fewer, %loop ]
  %more = add i8 %sum, %step
  %fewer = add i8 %left, -1
  %again = icmp sgt i8 %fewer, -1
  br i1 %again, label %loop, label %done
done:
  %wide = zext i8 %more to i32
  ret i32 %wide
}

; An `int` counter becomes as wide as the registers, and no wider.
; CHECK-LABEL: define dso_local i64 @int_counter(i32 %from) {
; CHECK-NEXT: b0:
; CHECK-NEXT: %start = ashr i32 %from, 28
; CHECK-NEXT: %t0 = sext i32 %start to i64
; CHECK-NEXT: br label %b1
; CHECK-NEXT: b1:
; CHECK-NEXT: %i = phi i64 [ %t0, %b0 ], [ %next, %b1 ]
; CHECK-NEXT: %total = phi i64 [ 1, %b0 ], [ %product, %b1 ]
; CHECK-NEXT: %product = xor i64 %total, %i
; CHECK-NEXT: %next = add nsw i64 %i, 1
; CHECK-NEXT: %next.1 = trunc nsw i64 %next to i32
; CHECK-NEXT: %again = icmp slt i32 %next.1, 9
; CHECK-NEXT: br i1 %again, label %b1, label %b2
; CHECK-NEXT: b2:
; CHECK-NEXT: ret i64 %product
; CHECK-NEXT: }
; THUMB-LABEL: define dso_local i64 @int_counter(i32 %from) {
; THUMB-NEXT: b0:
; THUMB-NEXT: %start = ashr i32 %from, 28
; THUMB-NEXT: br label %b1
; THUMB-NEXT: b1:
; THUMB-NEXT: %i = phi i32 [ %start, %b0 ], [ %next, %b1 ]
; THUMB-NEXT: %total = phi i64 [ 1, %b0 ], [ %product, %b1 ]
; THUMB-NEXT: %wide = sext i32 %i to i64
; THUMB-NEXT: %product = xor i64 %total, %wide
; THUMB-NEXT: %next = add nsw i32 %i, 1
; THUMB-NEXT: %again = icmp slt i32 %next, 9
; THUMB-NEXT: br i1 %again, label %b1, label %b2
; THUMB-NEXT: b2:
; THUMB-NEXT: ret i64 %product
; THUMB-NEXT: }
define i64 @int_counter(i32 %from) {
entry:
  %start = ashr i32 %from, 28
  br label %loop
loop:
  %i = phi i32 [ %start, %entry ], [ %next, %loop ]
  %total = phi i64 [ 1, %entry ], [ %product, %loop ]
  %wide = sext i32 %i to i64
  %product = xor i64 %total, %wide
  %next = add nsw i32 %i, 1
  %again = icmp slt i32 %next, 9
  br i1 %again, label %loop, label %done
done:
  ret i64 %product
}

; The load is signed because the loop wants it so; the rare zero extension pays instead.
; CHECK-LABEL: define dso_local i32 @load_follows_hot_user(ptr %p) {
; CHECK-NEXT: b0:
; CHECK-NEXT: %byte = load i8, ptr %p, align 1
; CHECK-NEXT: %byte.1 = sext i8 %byte to i32
; CHECK-NEXT: %byte.2 = trunc nsw i32 %byte.1 to i8
; CHECK-NEXT: br label %b1
; CHECK-NEXT: b1:
; CHECK-NEXT: %value = phi i32 [ %byte.1, %b0 ], [ -1, %b1 ]
; CHECK-NEXT: %total = phi i32 [ 0, %b0 ], [ %next, %b1 ]
; CHECK-NEXT: %next = xor i32 %total, %value
; CHECK-NEXT: %again = icmp slt i32 %next, -100
; CHECK-NEXT: br i1 %again, label %b1, label %b2
; CHECK-NEXT: b2:
; CHECK-NEXT: %unsigned = zext i8 %byte.2 to i32
; CHECK-NEXT: %result = mul i32 %next, %unsigned
; CHECK-NEXT: ret i32 %result
; CHECK-NEXT: }
; THUMB-LABEL: define dso_local i32 @load_follows_hot_user(ptr %p) {
; THUMB-NEXT: b0:
; THUMB-NEXT: %byte = load i8, ptr %p, align 1
; THUMB-NEXT: %byte.1 = sext i8 %byte to i32
; THUMB-NEXT: %byte.2 = trunc nsw i32 %byte.1 to i8
; THUMB-NEXT: br label %b1
; THUMB-NEXT: b1:
; THUMB-NEXT: %value = phi i32 [ %byte.1, %b0 ], [ -1, %b1 ]
; THUMB-NEXT: %total = phi i32 [ 0, %b0 ], [ %next, %b1 ]
; THUMB-NEXT: %next = xor i32 %total, %value
; THUMB-NEXT: %again = icmp slt i32 %next, -100
; THUMB-NEXT: br i1 %again, label %b1, label %b2
; THUMB-NEXT: b2:
; THUMB-NEXT: %unsigned = zext i8 %byte.2 to i32
; THUMB-NEXT: %result = mul i32 %next, %unsigned
; THUMB-NEXT: ret i32 %result
; THUMB-NEXT: }
define i32 @load_follows_hot_user(ptr %p) {
entry:
  %byte = load i8, ptr %p
  br label %loop
loop:
  %value = phi i8 [ %byte, %entry ], [ -1, %loop ]
  %total = phi i32 [ 0, %entry ], [ %next, %loop ]
  %signed = sext i8 %value to i32
  %next = xor i32 %total, %signed
  %again = icmp slt i32 %next, -100
  br i1 %again, label %loop, label %done
done:
  %unsigned = zext i8 %byte to i32
  %result = mul i32 %next, %unsigned
  ret i32 %result
}
