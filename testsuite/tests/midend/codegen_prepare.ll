; CodeGenPrepare by itself. Checks written by --bless.
; RUN: -emit-llvm --passes=codegen-prepare

; The chains share the head `i`, and the addresses absorb the constants.
; CHECK-LABEL: define dso_local i32 @shared_head(ptr %a, i32 %i) {
; CHECK-NEXT: b0:
; CHECK-NEXT: %t0 = sext i32 %i to i64
; CHECK-NEXT: %t1 = shl i64 %t0, 2
; CHECK-NEXT: %t2 = getelementptr i8, ptr %a, i64 %t1
; CHECK-NEXT: %t3 = getelementptr i8, ptr %t2, i64 -4
; CHECK-NEXT: %x = load i32, ptr %t3, align 4
; CHECK-NEXT: %t4 = getelementptr i8, ptr %t2, i64 8
; CHECK-NEXT: %y = load i32, ptr %t4, align 4
; CHECK-NEXT: %sum = add i32 %x, %y
; CHECK-NEXT: ret i32 %sum
; CHECK-NEXT: }
define i32 @shared_head(ptr %a, i32 %i) {
  %before = add nsw i32 %i, -1
  %after = add nsw i32 %i, 2
  %wide_before = sext i32 %before to i64
  %wide_after = sext i32 %after to i64
  %p = getelementptr i32, ptr %a, i64 %wide_before
  %q = getelementptr i32, ptr %a, i64 %wide_after
  %x = load i32, ptr %p
  %y = load i32, ptr %q
  %sum = add i32 %x, %y
  ret i32 %sum
}

; The extension forks over both operands of the shared sum.
; CHECK-LABEL: define dso_local i16 @forked_head(ptr %a, i32 %row, i32 %column) {
; CHECK-NEXT: b0:
; CHECK-NEXT: %t0 = sext i32 %row to i64
; CHECK-NEXT: %t1 = shl i64 %t0, 1
; CHECK-NEXT: %t2 = getelementptr i8, ptr %a, i64 %t1
; CHECK-NEXT: %t3 = sext i32 %column to i64
; CHECK-NEXT: %t4 = shl i64 %t3, 1
; CHECK-NEXT: %t5 = getelementptr i8, ptr %t2, i64 %t4
; CHECK-NEXT: %t6 = getelementptr i8, ptr %t5, i64 2
; CHECK-NEXT: %x = load i16, ptr %t6, align 2
; CHECK-NEXT: %t7 = getelementptr i8, ptr %t5, i64 6
; CHECK-NEXT: %y = load i16, ptr %t7, align 2
; CHECK-NEXT: %sum = add i16 %x, %y
; CHECK-NEXT: ret i16 %sum
; CHECK-NEXT: }
define i16 @forked_head(ptr %a, i32 %row, i32 %column) {
  %row1 = add nsw i32 %row, 1
  %column3 = add nsw i32 %column, 3
  %first = add nsw i32 %row1, %column
  %second = add nsw i32 %row, %column3
  %wide_first = sext i32 %first to i64
  %wide_second = sext i32 %second to i64
  %p = getelementptr i16, ptr %a, i64 %wide_first
  %q = getelementptr i16, ptr %a, i64 %wide_second
  %x = load i16, ptr %p
  %y = load i16, ptr %q
  %sum = add i16 %x, %y
  ret i16 %sum
}

; Must not fire: without `nsw` the extension does not distribute.
; CHECK-LABEL: define dso_local i32 @may_wrap(ptr %a, i32 %i) {
; CHECK-NEXT: b0:
; CHECK-NEXT: %before = add i32 %i, -1
; CHECK-NEXT: %after = add i32 %i, 2
; CHECK-NEXT: %wide_before = sext i32 %before to i64
; CHECK-NEXT: %wide_after = sext i32 %after to i64
; CHECK-NEXT: %t0 = shl i64 %wide_before, 2
; CHECK-NEXT: %p = getelementptr i8, ptr %a, i64 %t0
; CHECK-NEXT: %t1 = shl i64 %wide_after, 2
; CHECK-NEXT: %q = getelementptr i8, ptr %a, i64 %t1
; CHECK-NEXT: %x = load i32, ptr %p, align 4
; CHECK-NEXT: %y = load i32, ptr %q, align 4
; CHECK-NEXT: %sum = add i32 %x, %y
; CHECK-NEXT: ret i32 %sum
; CHECK-NEXT: }
define i32 @may_wrap(ptr %a, i32 %i) {
  %before = add i32 %i, -1
  %after = add i32 %i, 2
  %wide_before = sext i32 %before to i64
  %wide_after = sext i32 %after to i64
  %p = getelementptr i32, ptr %a, i64 %wide_before
  %q = getelementptr i32, ptr %a, i64 %wide_after
  %x = load i32, ptr %p
  %y = load i32, ptr %q
  %sum = add i32 %x, %y
  ret i32 %sum
}

; Must not fire: one chain gains nothing, and stays exactly as it was.
; CHECK-LABEL: define dso_local i32 @lone_chain(ptr %a, i32 %i) {
; CHECK-NEXT: b0:
; CHECK-NEXT: %after = add nsw i32 %i, 2
; CHECK-NEXT: %wide = sext i32 %after to i64
; CHECK-NEXT: %t0 = shl i64 %wide, 2
; CHECK-NEXT: %p = getelementptr i8, ptr %a, i64 %t0
; CHECK-NEXT: %x = load i32, ptr %p, align 4
; CHECK-NEXT: ret i32 %x
; CHECK-NEXT: }
define i32 @lone_chain(ptr %a, i32 %i) {
  %after = add nsw i32 %i, 2
  %wide = sext i32 %after to i64
  %p = getelementptr i32, ptr %a, i64 %wide
  %x = load i32, ptr %p
  ret i32 %x
}

; Must not fire: each sum has another narrow user, and its extension folds into the address.
; CHECK-LABEL: define dso_local i32 @other_narrow_users(ptr %a, i32 %i, float %x) {
; CHECK-NEXT: b0:
; CHECK-NEXT: %one = add nsw i32 %i, 1
; CHECK-NEXT: %two = add nsw i32 %i, 2
; CHECK-NEXT: %wide_one = sext i32 %one to i64
; CHECK-NEXT: %wide_two = sext i32 %two to i64
; CHECK-NEXT: %t0 = shl i64 %wide_one, 2
; CHECK-NEXT: %p = getelementptr i8, ptr %a, i64 %t0
; CHECK-NEXT: %t1 = shl i64 %wide_two, 2
; CHECK-NEXT: %q = getelementptr i8, ptr %a, i64 %t1
; CHECK-NEXT: store float %x, ptr %p, align 4
; CHECK-NEXT: store float %x, ptr %q, align 4
; CHECK-NEXT: %product = mul i32 %one, %two
; CHECK-NEXT: ret i32 %product
; CHECK-NEXT: }
define i32 @other_narrow_users(ptr %a, i32 %i, float %x) {
  %one = add nsw i32 %i, 1
  %two = add nsw i32 %i, 2
  %wide_one = sext i32 %one to i64
  %wide_two = sext i32 %two to i64
  %p = getelementptr float, ptr %a, i64 %wide_one
  %q = getelementptr float, ptr %a, i64 %wide_two
  store float %x, ptr %p
  store float %x, ptr %q
  %product = mul i32 %one, %two
  ret i32 %product
}

; CHECK-LABEL: define dso_local i64 @extension_to_load_across_blocks(ptr %p, i1 %wanted) {
; CHECK-NEXT: b0:
; CHECK-NEXT: %x = load i16, ptr %p, align 2
; CHECK-NEXT: %wide = sext i16 %x to i64
; CHECK-NEXT: br i1 %wanted, label %b1, label %b2
; CHECK-NEXT: b1:
; CHECK-NEXT: ret i64 %wide
; CHECK-NEXT: b2:
; CHECK-NEXT: store i16 %x, ptr %p, align 2
; CHECK-NEXT: ret i64 0
; CHECK-NEXT: }
define i64 @extension_to_load_across_blocks(ptr %p, i1 %wanted) {
entry:
  %x = load i16, ptr %p
  br i1 %wanted, label %extend, label %none
extend:
  %wide = sext i16 %x to i64
  ret i64 %wide
none:
  store i16 %x, ptr %p
  ret i64 0
}

; CHECK-LABEL: define dso_local i64 @extension_through_arithmetic(ptr %p, ptr %q) {
; CHECK-NEXT: b0:
; CHECK-NEXT: %x = load i32, ptr %p, align 4
; CHECK-NEXT: %t0 = sext i32 %x to i64
; CHECK-NEXT: %y = load i32, ptr %q, align 4
; CHECK-NEXT: %t1 = sext i32 %y to i64
; CHECK-NEXT: %t2 = add nsw i64 %t0, %t1
; CHECK-NEXT: %wide = add nsw i64 %t2, 5
; CHECK-NEXT: ret i64 %wide
; CHECK-NEXT: }
define i64 @extension_through_arithmetic(ptr %p, ptr %q) {
  %x = load i32, ptr %p
  %y = load i32, ptr %q
  %sum = add nsw i32 %x, %y
  %more = add nsw i32 %sum, 5
  %wide = sext i32 %more to i64
  ret i64 %wide
}

; Must not fire: forking would turn one extension into two.
; CHECK-LABEL: define dso_local i64 @fork_does_not_pay(i32 %x, i32 %y) {
; CHECK-NEXT: b0:
; CHECK-NEXT: %sum = add nsw i32 %x, %y
; CHECK-NEXT: %wide = sext i32 %sum to i64
; CHECK-NEXT: ret i64 %wide
; CHECK-NEXT: }
define i64 @fork_does_not_pay(i32 %x, i32 %y) {
  %sum = add nsw i32 %x, %y
  %wide = sext i32 %sum to i64
  ret i64 %wide
}

; CHECK-LABEL: define dso_local i64 @dominated_extension(i32 %x, i1 %again, ptr %p) {
; CHECK-NEXT: b0:
; CHECK-NEXT: %wide = sext i32 %x to i64
; CHECK-NEXT: store i64 %wide, ptr %p, align 8
; CHECK-NEXT: br i1 %again, label %b1, label %b2
; CHECK-NEXT: b1:
; CHECK-NEXT: ret i64 %wide
; CHECK-NEXT: b2:
; CHECK-NEXT: ret i64 0
; CHECK-NEXT: }
define i64 @dominated_extension(i32 %x, i1 %again, ptr %p) {
entry:
  %wide = sext i32 %x to i64
  store i64 %wide, ptr %p
  br i1 %again, label %repeat, label %none
repeat:
  %same = sext i32 %x to i64
  ret i64 %same
none:
  ret i64 0
}

; CHECK-LABEL: define dso_local i8 @address_sinks(ptr %p, i1 %wanted) {
; CHECK-NEXT: b0:
; CHECK-NEXT: br i1 %wanted, label %b1, label %b2
; CHECK-NEXT: b1:
; CHECK-NEXT: %t0 = getelementptr i8, ptr %p, i64 12
; CHECK-NEXT: %x = load i8, ptr %t0, align 1
; CHECK-NEXT: ret i8 %x
; CHECK-NEXT: b2:
; CHECK-NEXT: ret i8 0
; CHECK-NEXT: }
define i8 @address_sinks(ptr %p, i1 %wanted) {
entry:
  %field = getelementptr i8, ptr %p, i64 12
  br i1 %wanted, label %read, label %none
read:
  %x = load i8, ptr %field
  ret i8 %x
none:
  ret i8 0
}

; Narrowing the load and moving the outer extension remove the inner one before its turn.
; CHECK-LABEL: define dso_local i32 @extension_removed_on_the_way(ptr %p) {
; CHECK-NEXT: b0:
; CHECK-NEXT: %t0 = load i8, ptr %p, align 2
; CHECK-NEXT: %t1 = zext i8 %t0 to i32
; CHECK-NEXT: %wide = add nsw i32 %t1, 3
; CHECK-NEXT: ret i32 %wide
; CHECK-NEXT: }
define i32 @extension_removed_on_the_way(ptr %p) {
  %word = load i16, ptr %p
  %low = and i16 %word, 255
  %sum = add nsw i16 %low, 3
  %wide = sext i16 %sum to i32
  ret i32 %wide
}
