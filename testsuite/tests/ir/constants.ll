; What is worked out at compile time keeps to the width of its type, and to the target's width of pointers.
; RUN: -O2 --target=thumb -emit-llvm

; CHECK: @wrapped = {{.*}} c"\FF\00\00\00"
@wrapped = global ptr inttoptr (i8 sub (i8 0, i8 1) to ptr)
; CHECK: @last_address = {{.*}} c"\FF\FF\FF\FF\00\00\00\00"
@last_address = global i64 ptrtoint (ptr getelementptr (i8, ptr null, i32 -1) to i64)
@patched = internal externally_initialized global i32 0

; CHECK-LABEL: @is_negative(
; CHECK: ret i1 true
define i1 @is_negative() {
  %negative = icmp slt ptr inttoptr (i32 -1 to ptr), null
  ret i1 %negative
}

; CHECK-LABEL: @read_patched(
; CHECK: load i32, ptr @patched
define i32 @read_patched() {
  %value = load i32, ptr @patched
  ret i32 %value
}
