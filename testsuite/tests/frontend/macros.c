// RUN: -E -P -DFROM_LINE=3 "-DCALL(x)=[x]" -DGONE -UGONE
#define STR(...) #__VA_ARGS__
#define XSTR(...) STR(__VA_ARGS__)
#define CAT(a, b) a##b
#define SELF SELF + OTHER
#define OTHER SELF
#define ID(x) x
#define EMPTY
#define LATE(x) x NEXT
#define NEXT(y) LATE(y)
#define LOG(format, ...) log(format, ##__VA_ARGS__)
#define NAMED(first, rest...) rest first
#define OPT(a, ...) a##__VA_OPT__(x)##a #__VA_OPT__(a a)

// CHECK: 1: SELF + SELF SELF + SELF ID(1)
1: SELF ID(ID(SELF)) ID(ID)(1)
// CHECK-NEXT: 2: 1 2 NEXT(3) ;
2: LATE(1)(2)(3) EMPTY ;
// CHECK-NEXT: 3: "a \"b\\n\" 'c', d" "" "3 [+]"
3: STR(  a   "b\n"
  'c', d ) STR() XSTR(FROM_LINE CALL(+))
// CHECK-NEXT: 4: ab a b 1e+ <<= EMPTYEMPTY GONE
4: CAT(a, b) CAT(a, ) CAT(, b) CAT(, ) CAT(1e, +) CAT(<<, =) CAT(EMPTY, EMPTY) GONE
// CHECK-NEXT: 5: log(1) log(1, 2, 3) 2, 3 1
5: LOG(1) LOG(1, 2, 3) NAMED(1, 2, 3)
// CHECK-NEXT: 6: aa "" aa "" axa "a a"
6: OPT(a) OPT(a, EMPTY) OPT(a, 1)
// CHECK-NEXT: 7: + + - - a b 1 .5
7: +ID(+) -EMPTY- ID(a)ID(b) ID(1)ID(.5)
// CHECK-NEXT: 8: 0 1 [[#@LINE+1]] "macros.c"
8: __COUNTER__ __COUNTER__ __LINE__ __FILE__
// CHECK-NEXT: 9: spliced "string" +=
9: spl\
iced "str\
ing" +\
= /\
* comment *\
/
#pragma push_macro("ID")
#undef ID
#pragma pop_macro("ID")
// CHECK-NEXT: 10: back
// CHECK-NEXT: #pragma pack(1)
// CHECK-NEXT: after
10: ID(back) ID(_Pragma("pack(1)")) after
// CHECK-NEXT: 11: 500 "other.c"
#line 500 "other.c"
11: __LINE__ __FILE__
