; Typed pointers, numbered values, unlabelled blocks, and metadata that is never defined.
; RUN: --passes= -emit-llvm
; Checks written by --bless.
target triple = "aarch64--linux-gnu"

%struct.table = type { i8, [6 x i16], i64* }
@table = common global %struct.table zeroinitializer, align 16

; CHECK-LABEL: define dso_local zeroext i16 @pick(i32 %t0, ptr %from) {
; CHECK-NEXT: b0:
; CHECK-NEXT: %t1 = icmp eq i32 %t0, 0
; CHECK-NEXT: br i1 %t1, label %b2, label %b1
; CHECK-NEXT: b1:
; CHECK-NEXT: %t2 = sext i32 %t0 to i64
; CHECK-NEXT: %t3 = getelementptr inbounds i8, ptr @table, i64 2
; CHECK-NEXT: %t4 = shl nsw i64 %t2, 1
; CHECK-NEXT: %t5 = getelementptr inbounds i8, ptr %t3, i64 %t4
; CHECK-NEXT: %t6 = load i16, ptr %t5, align 2
; CHECK-NEXT: ret i16 %t6
; CHECK-NEXT: b2:
; CHECK-NEXT: %t7 = load i16, ptr %from, align 4
; CHECK-NEXT: %t8 = getelementptr i8, ptr @table, i64 16
; CHECK-NEXT: store i16 %t7, ptr %t8, align 2
; CHECK-NEXT: ret i16 %t7
; CHECK-NEXT: }
define zeroext i16 @pick(i32, float* nocapture readonly %from) local_unnamed_addr #0 {
  %2 = icmp eq i32 %0, 0
  br i1 %2, label %7, label %3

; <label>:3:
  %4 = sext i32 %0 to i64
  %5 = getelementptr inbounds %struct.table, %struct.table* @table, i64 0, i32 1, i64 %4
  %6 = load i16, i16* %5, !tbaa !8
  ret i16 %6

; <label>:7:
  %8 = bitcast float* %from to i16*
  %9 = load i16, i16* %8, align 4
  store i16 %9, i16* bitcast (i64** getelementptr (%struct.table, %struct.table* @table, i64 0, i32 2) to i16*)
  ret i16 %9;
}
