; A new table has a name of its own, and does not use one of the input's, which may be removed.
; RUN: -emit-llvm --passes=switch-table

; CHECK: @switch.table.2 = {{.*}}c"abcd"
; CHECK: @switch.table.5 = {{.*}}c"abcd"
@switch.table.2 = private constant [4 x i8] c"abcd", align 1

; CHECK-LABEL: @letter(
; CHECK: @switch.table.5
define i8 @letter(i32 %x) {
entry:
  switch i32 %x, label %end [ i32 0, label %a i32 1, label %b i32 2, label %c i32 3, label %d ]
a:
  br label %end
b:
  br label %end
c:
  br label %end
d:
  br label %end
end:
  %letter = phi i8 [ 0, %entry ], [ 97, %a ], [ 98, %b ], [ 99, %c ], [ 100, %d ]
  ret i8 %letter
}
