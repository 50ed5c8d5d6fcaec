; What has no operation of its own is expanded as it is read. The expected output is that of LLVM's code for this file.
; EXECUTE:
@format = private constant [6 x i8] c"%llx \00"
@newline = private constant [1 x i8] zeroinitializer
@bytes = global [6 x i8] [i8 0, i8 1, i8 9, i8 127, i8 -128, i8 -1]
@floats = global [8 x float] [float 0.0, float -0.0, float 0x36A0000000000000, float -1.5, float 2.5,
  float 0x7FF0000000000000, float 0xFFF0000000000000, float 0x7FF8000000000000]
@flag = global i1 false
%pair = type { i8, [2 x i16] }
@pairs = global [2 x %pair] [%pair { i8 1, [2 x i16] [i16 2, i16 3] }, %pair zeroinitializer]

declare i32 @printf(ptr, ...)
declare i32 @puts(ptr)

define void @show(i64 %value) noinline {
  call i32 (ptr, ...) @printf(ptr @format, i64 %value)
  ret void
}

define void @show4(i8 %a, i8 %b, i8 %c, i8 %d) noinline {
  %buffer = alloca [4 x i8], align 4
  %1 = insertvalue [4 x i8] undef, i8 %a, 0
  %2 = insertvalue [4 x i8] %1, i8 %b, 1
  %3 = insertvalue [4 x i8] %2, i8 %c, 2
  %4 = insertvalue [4 x i8] %3, i8 %d, 3
  store [4 x i8] %4, ptr %buffer
  %word = load i32, ptr %buffer
  %wide = zext i32 %word to i64
  call void @show(i64 %wide)
  ret void
}

define void @integers(i8 %a, i8 %b) noinline {
  %1 = call i8 @llvm.uadd.sat.i8(i8 %a, i8 %b)
  %2 = call i8 @llvm.usub.sat.i8(i8 %a, i8 %b)
  %3 = call i8 @llvm.sadd.sat.i8(i8 %a, i8 %b)
  %4 = call i8 @llvm.ssub.sat.i8(i8 %a, i8 %b)
  call void @show4(i8 %1, i8 %2, i8 %3, i8 %4)
  %5 = call i8 @llvm.fshl.i8(i8 %a, i8 90, i8 %b)
  %6 = call i8 @llvm.fshr.i8(i8 90, i8 %a, i8 %b)
  %7 = call i8 @llvm.fshl.i8(i8 %a, i8 %a, i8 %b)
  %8 = call i8 @llvm.fshr.i8(i8 %a, i8 %a, i8 %b)
  call void @show4(i8 %5, i8 %6, i8 %7, i8 %8)
  %9 = call i8 @llvm.scmp.i8.i8(i8 %a, i8 %b)
  %10 = call i8 @llvm.ucmp.i8.i8(i8 %a, i8 %b)
  %11 = call { i8, i1 } @llvm.smul.with.overflow.i8(i8 %a, i8 %b)
  %12 = extractvalue { i8, i1 } %11, 1
  store volatile i1 %12, ptr @flag
  %13 = load volatile i1, ptr @flag
  %14 = sext i1 %13 to i8
  %15 = call i8 @choose(i8 %a)
  call void @show4(i8 %9, i8 %10, i8 %14, i8 %15)
  ret void
}

; Two cases share an edge, a phi is of an aggregate, and one of its operands comes from a constant expression.
define i8 @choose(i8 %on) {
entry:
  %loaded = load %pair, ptr getelementptr ([2 x %pair], ptr @pairs, i32 0, i32 0)
  switch i8 %on, label %other [ i8 1, label %join  i8 -1, label %join  i8 9, label %other ]
never:
  br label %join
other:
  br label %join
join:
  %both = phi %pair [ %loaded, %entry ], [ %loaded, %entry ], [ { i8 7, [2 x i16] zeroinitializer }, %other ], [ undef, %never ]
  %from = phi ptr [ @bytes, %entry ], [ @bytes, %entry ], [ getelementptr (i8, ptr @bytes, i32 2), %other ], [ null, %never ]
  %inner = extractvalue %pair %both, 1, 1
  %first = extractvalue %pair %both, 0
  %narrow = trunc i16 %inner to i8
  %byte = load i8, ptr %from
  %sum = add i8 %first, %narrow
  %all = add i8 %sum, %byte
  ret i8 %all
}

define void @reals(float %x) noinline {
  %1 = call i1 @llvm.is.fpclass.f32(float %x, i32 3)
  %2 = call i1 @llvm.is.fpclass.f32(float %x, i32 516)
  %3 = call i1 @llvm.is.fpclass.f32(float %x, i32 168)
  %floor = call float @llvm.floor.f32(float %x)
  %rest = frem float %floor, 3.0
  %4 = fcmp oeq float %rest, -2.0
  %a = zext i1 %1 to i8
  %b = zext i1 %2 to i8
  %c = zext i1 %3 to i8
  %d = zext i1 %4 to i8
  call void @show4(i8 %a, i8 %b, i8 %c, i8 %d)
  ret void
}

define i32 @main() {
  br label %loop
loop:
  %i = phi i32 [ 0, %0 ], [ %next, %loop ]
  %row = udiv i32 %i, 6
  %column = urem i32 %i, 6
  %eighth = and i32 %i, 7
  %pa = getelementptr [6 x i8], ptr @bytes, i32 0, i32 %row
  %pb = getelementptr i8, ptr @bytes, i32 %column
  %px = getelementptr float, ptr @floats, i32 %eighth
  %a = load i8, ptr %pa
  %b = load i8, ptr %pb
  %x = load float, ptr %px
  call void @integers(i8 %a, i8 %b)
  call void @reals(float %x)
  call i32 @puts(ptr @newline)
  %next = add i32 %i, 1
  %more = icmp ult i32 %next, 36
  br i1 %more, label %loop, label %done
done:
  ret i32 0
}
