# bad MESSAGE LINE TEXT: the text is refused with this message, on this line.
bad() {
    printf '%b\n' "$3" >bad.ll
    refused "$1" minicc -S bad.ll
    has "bad.ll:$2:" <../errors
}
body() { bad "$1" 2 "define i32 @f(i32 %x, ptr %p) {\n$2\nret i32 0\n}"; }

test_unsupported_forms_are_named() {
    body 'odd integer width `i33`' '%y = zext i32 %x to i33'
    body 'vector type `<3 x i32>`' '%y = load <3 x i32>, ptr %p'
    body 'vector operation `udiv`' '%y = udiv <16 x i8> undef, undef'
    body 'vector operation `shufflevector`' '%y = shufflevector <2 x i64> undef, <2 x i64> undef, <2 x i32> <i32 3, i32 3>'
    body 'type `half`' '%y = load half, ptr %p'
    body 'intrinsic `llvm.aarch64.crc32b`' '%y = call i32 @llvm.aarch64.crc32b(i32 %x, i32 %x)'
    body '`atomicrmw umax`' '%y = atomicrmw umax ptr %p, i32 1 seq_cst'
    body '`invoke`' 'invoke void %p() to label %a unwind label %b'
    body 'convention `preserve_allcc`' 'call preserve_allcc void %p()'
    bad big-endian 1 'target datalayout = "E-m:e"'
    bad '32-bit pointers' 1 'target datalayout = "e-p:32:32"'
    bad '`i128` is not supported on Thumb' 2 'target triple = "thumbv7m-none-eabi"\n@x = global i128 0'
}

test_invalid_text_gets_a_located_error() {
    body 'unexpected `\)`' '%y = add i32 %x, )'
    body '`%z` is not defined' '%y = add i32 %x, %z'
    body '`%x` is defined twice' '%x = add i32 1, 2'
    body '`@g` is not declared' 'call void @g()'
    body 'has type `i32`, not `i64`' '%y = add i64 %x, 1'
    body 'not a constant of type `i8`' '%y = add i8 300, 1'
    body 'invalid IR' '%y = zext i32 %x to i8'
    body 'no block `%away`' 'br label %away'
    body 'power of two' '%y = load i32, ptr %p, align 3'
    body 'selects no field' '%y = getelementptr { i8 }, ptr %p, i32 0, i32 1'
    bad 'no value for one of' 4 'define void @f() {\nbr label %a\na:\n%x = phi i8 [ 0, %a ]\nbr label %a\n}'
    bad 'does not dominate' 7 'define i8 @f(i1 %c) {\nbr i1 %c, label %a, label %b\na:\n%x = add i8 1, 1\nbr label %b\nb:\nret i8 %x\n}'
    bad 'does not end with a terminator' 1 'define void @f() {\n}'
    bad 'contains itself' 2 '%t = type { %t }\n@x = global %t undef'
    bad 'does not fit its type' 1 '@x = global [2 x i8] c"abc"'
    bad 'not a valid length' 1 '@x = global [-1 x i8] undef'
    bad 'as wide as a pointer' 1 '@x = global ptr inttoptr (i32 ptrtoint (ptr @x to i32) to ptr)'
    bad 'never closed' 1 'source_filename = "ab'
    bad 'ends in the middle' 1 'define void @f('
    bad 'nested more than 1000' 1 "@x = global $(printf '[1 x %.0s' $(seq 2000))"
}

test_files_as_people_save_them() {
    minicc -S "$REPOSITORY/testsuite/tests/ir/old_syntax.ll" -o clean.s
    { printf '\xef\xbb\xbf; caf\xe9\n'; sed 's/$/\r/' "$REPOSITORY/testsuite/tests/ir/old_syntax.ll"; } >saved.ll
    same "$(minicc -S saved.ll -o - | grep -v '\.file')" "$(grep -v '\.file' clean.s)"
}

test_the_triple_chooses_the_target() {
    printf 'target triple = "thumbv7-unknown-linux-gnueabihf"\ndefine i32 @main() {\nret i32 3\n}\n' >a.ll
    minicc -S a.ll -o - | has 'bx\s+lr'
    minicc -S a.ll --target=aarch64-linux-gnu -o - | has 'mov\s+w0'
    exits 3 minicc run a.ll
    printf 'target triple = "thumbv7m-none-eabi"\n@x = external global i8\ndefine ptr @f() {\nret ptr @x\n}\n' >bare.ll
    minicc -S bare.ll -o - | lacks GOT
    minicc -S bare.ll -fPIC -o - | has GOT
}

# Every test program's IR is valid for LLVM, and reading it loses nothing that printing shows.
round_trip() {
    for source in $(find "$REPOSITORY/testsuite/tests" -path '*/run/*.c' -not -path '*/inputs/*'); do
        grep -q "^// TARGETS:" "$source" && continue
        for level in -O0 -O2; do
            minicc -w --target=$1 $level -S -emit-llvm "$source" $(sed -nE 's|^/[/*] EXECUTE:([^*]*).*|\1|p' "$source" | head -1) -o first.ll
            llvm-as-22 first.ll -o /dev/null
            minicc -S -emit-llvm --passes= first.ll -o second.ll
            minicc -S -emit-llvm --passes= second.ll -o third.ll
            diff <(sed -E 's/%t[0-9]+/%t/g' second.ll) <(sed -E 's/%t[0-9]+/%t/g' third.ll) | head -20
        done
    done
}
test_round_trip_aarch64() { round_trip aarch64-linux-gnu; }
test_round_trip_thumb() { round_trip arm-linux-gnueabihf; }

test_vectors_are_read_back_and_compiled_by_llc() {
    tests=$REPOSITORY/testsuite/tests/aarch64
    minicc -O2 -fno-math-errno -S -emit-llvm "$tests/neon.c" -o neon.ll
    llc-22 -O1 -relocation-model=pic -filetype=obj neon.ll -o neon.o
    for input in neon.o "-O0 neon.ll" "-O2 -fverify neon.ll"; do
        same "$(minicc run $input)" "$(cat "$tests/neon.expected")"
    done
}

test_llc_takes_the_list_of_used_symbols() {
    echo '__attribute__((used)) static int kept;' > a.c
    minicc -S -emit-llvm a.c -o - | llc-22 -o /dev/null
}

test_clangs_debug_information_is_passed_over() {
    hello a.c
    clang-22 --target=aarch64-linux-gnu -O1 -g -S -emit-llvm a.c "$REPOSITORY/examples/snappy/compress.c"
    same "$(minicc run -O2 a.ll compress.ll)" hello
}
