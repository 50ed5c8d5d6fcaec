; The cases cover every value, so the loop is never entered and its phi is left with only itself.
; RUN: -O2 --opt-bisect-limit=0
; CHECK-LABEL: parity:
; CHECK-NOT: str
; CHECK: .size
define i32 @parity(i32 %x, ptr %out) {
entry:
  %low = and i32 %x, 1
  switch i32 %low, label %spin [ i32 0, label %even  i32 1, label %odd ]
even:
  ret i32 5
odd:
  ret i32 9
spin:
  %same = phi i32 [ %x, %entry ], [ %same, %spin ]
  store volatile i32 %same, ptr %out
  br label %spin
}
