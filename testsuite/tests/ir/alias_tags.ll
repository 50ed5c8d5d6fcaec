; clang's alias metadata becomes a class and a member, which print in a form that reads back.
; RUN: -O2 -emit-llvm

; CHECK-LABEL: @other_member(
; CHECK: store i32 1, ptr %p, align 4, !tbaa ![[INT:[0-9]+]], !member !{i32 {{[0-9]+}}}
; CHECK: ret i32 1
define i32 @other_member(ptr %p, ptr %q) {
  store i32 1, ptr %p, !tbaa !10
  store i32 2, ptr %q, !tbaa !11
  %again = load i32, ptr %p, !tbaa !10
  ret i32 %again
}

; CHECK-LABEL: @same_member_through_an_outer_struct(
; CHECK: load i32
define i32 @same_member_through_an_outer_struct(ptr %p, ptr %q) {
  store i32 1, ptr %p, !tbaa !11
  store i32 2, ptr %q, !tbaa !12
  %again = load i32, ptr %p, !tbaa !11
  ret i32 %again
}

; CHECK-LABEL: @own_tags(
; CHECK: ret i32 1
define i32 @own_tags(ptr %p, ptr %q) {
  store i32 1, ptr %p, !tbaa !13, !member !{i32 1}
  store i32 2, ptr %q, !tbaa !13, !member !{i32 2}
  store ptr null, ptr %q, !tbaa !14
  %again = load i32, ptr %p, !tbaa !13, !member !{i32 1}
  ret i32 %again
}

; CHECK: ![[TYPE:[0-9]+]] = !{!"int", !1, i64 0}
; CHECK: ![[INT]] = !{![[TYPE]], ![[TYPE]], i64 0}
!0 = !{!"Simple C/C++ TBAA"}
!1 = !{!"omnipotent char", !0, i64 0}
!2 = !{!"int", !1, i64 0}
!3 = !{!"inner", !2, i64 0, !2, i64 4}
!4 = !{!"outer", !2, i64 0, !3, i64 4}
!5 = !{!"any pointer", !1, i64 0}
!6 = !{!"p1 int", !5, i64 0}
!10 = !{!3, !2, i64 0}
!11 = !{!3, !2, i64 4}
!12 = !{!4, !2, i64 8}
!13 = !{!2, !2, i64 0}
!14 = !{!6, !6, i64 0}
