; RUN: --passes=jump-threading -emit-llvm

; Threading %check makes %add the header of a loop, and %add is then copied for its own back edge. The copy must add
; to the sum of the turn before, whichever of the two ran it.
; CHECK-LABEL: @becomes_a_header(
; CHECK: %sum.next = add i32 %sum, %step
; CHECK-NOT: add i32 %sum.next, %step
define i32 @becomes_a_header(i1 %skips, i32 %step, i8 %d) {
entry:
  br i1 %skips, label %add, label %check
check:
  %turns.in = phi i32 [ 5, %entry ], [ %turns.next, %count ]
  %sum.in = phi i32 [ 0, %entry ], [ %sum.next, %count ]
  %wide = sext i8 %d to i32
  %is_small = icmp ult i32 %wide, 256
  br i1 %is_small, label %detour, label %add
detour:
  br label %add
add:
  %turns = phi i32 [ 5, %entry ], [ %turns.in, %check ], [ %turns.in, %detour ]
  %sum = phi i32 [ 0, %entry ], [ %sum.in, %check ], [ %sum.in, %detour ]
  %sum.next = add i32 %sum, %step
  %repeats = icmp slt i8 %d, -1
  br i1 %repeats, label %count, label %done
count:
  %turns.next = add nsw i32 %turns, -1
  %more = icmp sgt i32 %turns.next, 0
  br i1 %more, label %check, label %done
done:
  ret i32 %sum.next
}
