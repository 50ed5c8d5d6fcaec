; A load through a choice of addresses becomes a choice of values. Checks written by --bless.
; RUN: -emit-llvm --passes=instcombine,gvn

; CHECK-LABEL: define dso_local void @moved_as_integer(ptr %a, ptr %b, ptr %to) {
; CHECK-NEXT: b0:
; CHECK-NEXT: %x = load float, ptr %a, align 4
; CHECK-NEXT: %y = load float, ptr %b, align 4
; CHECK-NEXT: %less = fcmp olt float %y, %x
; CHECK-NEXT: %t0 = select i1 %less, float %y, float %x
; CHECK-NEXT: store float %t0, ptr %to, align 4
; CHECK-NEXT: ret void
; CHECK-NEXT: }
define void @moved_as_integer(ptr %a, ptr %b, ptr %to) {
  %x = load float, ptr %a, align 4
  %y = load float, ptr %b, align 4
  %less = fcmp olt float %y, %x
  %least = select i1 %less, ptr %b, ptr %a
  %bits = load i32, ptr %least, align 4
  store i32 %bits, ptr %to, align 4
  ret void
}

; CHECK-LABEL: define dso_local void @moved_by_memcpy(ptr %a, ptr %b, ptr %to) {
; CHECK-NEXT: b0:
; CHECK-NEXT: %x = load double, ptr %a, align 8
; CHECK-NEXT: %y = load double, ptr %b, align 8
; CHECK-NEXT: %less = fcmp olt double %x, %y
; CHECK-NEXT: %t0 = select i1 %less, double %y, double %x
; CHECK-NEXT: store double %t0, ptr %to, align 8
; CHECK-NEXT: ret void
; CHECK-NEXT: }
define void @moved_by_memcpy(ptr %a, ptr %b, ptr %to) {
  %x = load double, ptr %a, align 8
  %y = load double, ptr %b, align 8
  %less = fcmp olt double %x, %y
  %greatest = select i1 %less, ptr %b, ptr %a
  call void @llvm.memcpy.p0.p0.i64(ptr align 8 %to, ptr align 8 %greatest, i64 8, i1 false)
  ret void
}

; CHECK-LABEL: define dso_local float @with_fast_math(ptr %a, ptr %b) {
; CHECK-NEXT: b0:
; CHECK-NEXT: %x = load float, ptr %a, align 4
; CHECK-NEXT: %y = load float, ptr %b, align 4
; CHECK-NEXT: %least = call fast float @llvm.minnum.f32(float %x, float %y)
; CHECK-NEXT: ret float %least
; CHECK-NEXT: }
define float @with_fast_math(ptr %a, ptr %b) {
  %x = load float, ptr %a, align 4
  %y = load float, ptr %b, align 4
  %less = fcmp fast olt float %x, %y
  %least = select i1 %less, float %x, float %y
  ret float %least
}

; CHECK-LABEL: define dso_local i16 @known_readable(ptr dereferenceable(2) %a, ptr dereferenceable(2) %b, i1 %which) {
; CHECK-NEXT: b0:
; CHECK-NEXT: %t0 = load i16, ptr %a, align 1
; CHECK-NEXT: %t1 = load i16, ptr %b, align 1
; CHECK-NEXT: %x = select i1 %which, i16 %t0, i16 %t1
; CHECK-NEXT: ret i16 %x
; CHECK-NEXT: }
define i16 @known_readable(ptr dereferenceable(2) %a, ptr dereferenceable(2) %b, i1 %which) {
  %chosen = select i1 %which, ptr %a, ptr %b
  %x = load i16, ptr %chosen, align 1
  ret i16 %x
}

; CHECK-LABEL: define dso_local i16 @null_arm(ptr %a, i1 %which) {
; CHECK-NEXT: b0:
; CHECK-NEXT: %x = load i16, ptr %a, align 2
; CHECK-NEXT: ret i16 %x
; CHECK-NEXT: }
define i16 @null_arm(ptr %a, i1 %which) {
  %chosen = select i1 %which, ptr null, ptr %a
  %x = load i16, ptr %chosen
  ret i16 %x
}

; Must not fire: the address that is not chosen may be invalid.
; CHECK-LABEL: define dso_local i16 @may_trap(ptr %a, ptr dereferenceable(2) %b, i1 %which) {
; CHECK-NEXT: b0:
; CHECK-NEXT: %chosen = select i1 %which, ptr %a, ptr %b
; CHECK-NEXT: %x = load i16, ptr %chosen, align 2
; CHECK-NEXT: ret i16 %x
; CHECK-NEXT: }
define i16 @may_trap(ptr %a, ptr dereferenceable(2) %b, i1 %which) {
  %chosen = select i1 %which, ptr %a, ptr %b
  %x = load i16, ptr %chosen
  ret i16 %x
}

; Must not fire: fewer bytes are known to be readable than the load takes.
; CHECK-LABEL: define dso_local i64 @wider_than_known(ptr %a, ptr %b) {
; CHECK-NEXT: b0:
; CHECK-NEXT: %x = load float, ptr %a, align 4
; CHECK-NEXT: %y = load float, ptr %b, align 4
; CHECK-NEXT: %less = fcmp olt float %x, %y
; CHECK-NEXT: %least = select i1 %less, ptr %a, ptr %b
; CHECK-NEXT: %bits = load i64, ptr %least, align 8
; CHECK-NEXT: ret i64 %bits
; CHECK-NEXT: }
define i64 @wider_than_known(ptr %a, ptr %b) {
  %x = load float, ptr %a
  %y = load float, ptr %b
  %less = fcmp olt float %x, %y
  %least = select i1 %less, ptr %a, ptr %b
  %bits = load i64, ptr %least
  ret i64 %bits
}

; Must not fire: a volatile load happens exactly as written.
; CHECK-LABEL: define dso_local i16 @volatile(ptr dereferenceable(2) %a, ptr dereferenceable(2) %b, i1 %which) {
; CHECK-NEXT: b0:
; CHECK-NEXT: %chosen = select i1 %which, ptr %a, ptr %b
; CHECK-NEXT: %x = load volatile i16, ptr %chosen, align 2
; CHECK-NEXT: ret i16 %x
; CHECK-NEXT: }
define i16 @volatile(ptr dereferenceable(2) %a, ptr dereferenceable(2) %b, i1 %which) {
  %chosen = select i1 %which, ptr %a, ptr %b
  %x = load volatile i16, ptr %chosen
  ret i16 %x
}

declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)
