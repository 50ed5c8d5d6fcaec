test_questions() {
    minicc --version | has '^minicc [0-9]+\.[0-9]+\.[0-9]+$'
    minicc -dumpversion | has '^[0-9.]+$'
    minicc --help | has '^  type-promotion '
    minicc -v 2>&1 | has '^Target: aarch64'
    same "$(minicc -dumpmachine)" aarch64-linux-gnu
    same "$(minicc -target thumbv7em-none-eabi -dumpmachine)" arm-none-eabi
    test -f "$(minicc -print-libgcc-file-name)"
    refused 'no input files' minicc -O2
    refused "cannot read 'absent.c': No such file" minicc absent.c
}

test_output_names() {
    mkdir sub
    hello sub/a.b.c
    minicc -S sub/a.b.c
    minicc -c sub/a.b.c
    minicc -S -emit-llvm sub/a.b.c
    minicc -fsyntax-only sub/a.b.c
    minicc sub/a.b.c
    only_files a.b.ll a.b.o a.b.s a.out sub
    same "$(run ./a.out)" hello
    same "$(minicc -S sub/a.b.c -o -)" "$(cat a.b.s)"
    minicc -c -E sub/a.b.c | has 'puts\("hello"\)'
    refused "'-o' names one file" minicc -c sub/a.b.c a.b.s -o both.o
    refused "needs '-S'" minicc -c -emit-llvm sub/a.b.c
}

test_every_kind_of_input_links() {
    echo 'int from_i(void), from_s(void), from_S(void), from_ir(void), from_archive(void), from_stdin(void);
          int main(void) { return from_i() + from_s() + from_S() + from_ir() + from_archive() + from_stdin(); }' >main.c
    echo 'int from_i(void) { int linux = 1; return linux; }' >a.i
    printf '.global from_s\nfrom_s: mov w0, #two\nret\n' >b.s
    printf '.global from_S\nfrom_S: mov w0, #FOUR\nret\n' >c.S
    printf 'define i32 @from_ir() {\n ret i32 8\n}\n' >d.ll
    echo 'int from_archive(void) { return 16; }' >e.txt
    minicc -c -x c e.txt
    aarch64-linux-gnu-ar rcs libe.a e.o
    echo 'int from_stdin(void) { return 32; }' |
        minicc -O2 main.c a.i b.s c.S d.ll -xc - -x none -L. -le -DFOUR=4 -Wa,--defsym,two=2 -static -o program
    exits 63 qemu-aarch64 ./program
    refused 'is not C' minicc -c thing.cpp
}

test_run() {
    echo '#include <stdio.h>
          int main(int argc, char **argv) { for (int i = 1; i < argc; i++) printf("[%s]", argv[i]); return 7; }' >a.c
    for target in aarch64-linux-gnu arm-linux-gnueabihf thumbv7m-none-eabi thumbv7em-none-eabihf; do
        exits 7 minicc run -O2 --target=$target a.c -- -o 'b, c' 'd" e' "f' g" >../out
        same "$(cat ../out)" "[-o][b, c][d\" e][f' g]"
    done
    longest=$(printf 'x%.0s' $(seq 248))
    exits 7 minicc run --target=arm-none-eabi a.c -- $longest | has "$longest"
    refused 'newlib has room for' minicc run --target=arm-none-eabi a.c -- x$longest
    refused 'both kinds of quote' minicc run --target=arm-none-eabi a.c -- "\"'"
    echo 'int getchar(void); int main(void) { return getchar(); }' >b.c
    echo A | exits 65 minicc run b.c
    only_files a.c b.c
    refused 'does not fit' minicc run --target=thumbv7m-none-eabi - <<<'char a[5 << 20]; int main(void) { return *a; }'
    refused 'keeps no output' minicc run a.c -o program
}

test_position_independence() {
    echo 'int x; int *p = &x; int main(void) { return p != &x; }' >a.c
    minicc a.c
    llvm-readelf-22 -h a.out | has 'DYN'
    minicc -fno-pie a.c
    llvm-readelf-22 -h a.out | has 'EXEC'
    run ./a.out
    minicc -shared -Wl,-z,text a.c -o liba.so
    minicc -fPIC -dM -E a.c | has '__PIC__'
    minicc -fPIC -fno-pie -dM -E a.c | lacks '__PIC__'
}

test_target_prefix_on_the_name() {
    ln -s "$MINICC" arm-linux-gnueabihf-minicc
    ln -s "$MINICC" arm-none-eabi-minicc
    echo 'int f(int x) { return x; }' >a.c
    ./arm-linux-gnueabihf-minicc -c a.c
    llvm-readelf-22 -h a.o | has 'Machine: +ARM'
    ./arm-linux-gnueabihf-minicc --target=aarch64-linux-gnu -c a.c
    llvm-readelf-22 -h a.o | has AArch64
    ./arm-none-eabi-minicc -mthumb -mcpu=cortex-m4 -S -emit-llvm a.c -o - | has 'thumbv7em-unknown-none-eabi"'
}

test_cortex_m_flags_agree_with_gcc() {
    # gcc's __ARM_FP also has a bit for half precision, which minicc lacks.
    macros() {
        "$@" -dM -E - </dev/null | grep -E ' (__ARM_ARCH_7E?M__|__ARM_FP|__ARM_PCS(_VFP)?|__SOFTFP__) ' |
            sed 's/FP 14/FP 12/; s/FP 6/FP 4/' | sort
    }
    while read -r flags; do
        same "$(macros minicc --target=arm-none-eabi -mthumb $flags)" "$(macros arm-none-eabi-gcc -mthumb $flags)"
    done <<'END'
-mcpu=cortex-m3
-mcpu=cortex-m4
-mcpu=cortex-m4 -mfloat-abi=softfp
-mcpu=cortex-m4 -mfloat-abi=hard -mfpu=fpv4-sp-d16
-mcpu=cortex-m4+nofp -mfloat-abi=softfp
-mcpu=cortex-m7 -mfloat-abi=hard
-mcpu=cortex-m7 -mfloat-abi=hard -mfpu=fpv5-sp-d16
-march=armv7-m
-march=armv7e-m+fp -mfloat-abi=hard
-march=armv7e-m+fp.dp -mfloat-abi=hard
END
}

test_machines_that_cannot_run_the_code_are_refused() {
    refused 'cortex-m0.* cannot run Thumb-2' minicc --target=thumbv7m-none-eabi -mcpu=cortex-m0 -c a.c
    refused 'armv6-m' minicc --target=thumbv7m-none-eabi -march=armv6-m -c a.c
    refused "'-marm'" minicc --target=arm-linux-gnueabihf -marm -c a.c
    refused 'floating-point unit' minicc --target=thumbv7m-none-eabi -mfloat-abi=hard -c a.c
    refused 'hard-float' minicc --target=arm-linux-gnueabihf -mfloat-abi=soft -c a.c
    refused 'cortex-m4.*--target' minicc -mcpu=cortex-m4 -c a.c
    refused "'x86_64-linux-gnu' is not supported" minicc --target=x86_64-linux-gnu -c a.c
}

test_flags_are_implemented_or_refused() {
    hello a.c
    minicc -O2 -S a.c -o plain.s
    same "$(minicc -O2 -S a.c -pipe -funroll-loops -fno-tree-vectorize -mtune=generic -march=armv8-a -Wno-such-warning \
        -Wother --param ssp-buffer-size=4 -fdiagnostics-show-option -fno-exceptions -o - 2>&1)" "$(cat plain.s)"
    for flag in -fsanitize=address -ftrapv -fshort-wchar -fpack-struct -mbranch-protection=standard -mbig-endian \
        -mstrict-align -fopenmp -fexceptions -ftrivial-auto-var-init=zero -fno-delete-null-pointer-checks -pg \
        --coverage -mabi=ilp32 -std=c++17 -fno-such-pass; do
        refused "'${flag//+/.}'" minicc -c a.c $flag
    done
    refused "'-I' needs a value" minicc a.c -I
}

test_flags_that_change_meaning() {
    ir() { minicc -O2 -S -emit-llvm -o - "${@:2}" - <<<"$1"; }
    ir 'int f(int x) { return x + 1 > x; }' | has 'ret i32 1'
    ir 'int f(int x) { return x + 1 > x; }' -fwrapv | has icmp
    ir 'int f(int *a, float *b) { *a = 1; *b = 0; return *a; }' | has 'ret i32 1'
    ir 'int f(int *a, float *b) { *a = 1; *b = 0; return *a; }' -fno-strict-aliasing | has load
    ir 'int f(void) { return (char)200; }' -fsigned-char | has 'ret i32 -56'
    ir 'double f(double a) { return a * a + 1; }' | has fmuladd
    ir 'double f(double a) { return a * a + 1; }' -ffp-contract=off | lacks fmuladd
    ir 'int x;' -fcommon | has common
    ir 'int x;' -fvisibility=hidden | has hidden
    ir 'enum { A } e;' -fshort-enums | has '\[1 x i8\]'
    ir 'void clear(char *p, long n) { while (n--) *p++ = 0; }' -ffreestanding | lacks memset
    minicc -S -o - -ffunction-sections -fdata-sections - <<<'int x = 1; void f(void) {}' >a.s
    has '\.text\.f' <a.s
    has '\.data\.x' <a.s
    minicc -S -o - -fstack-protector-all - <<<'void f(void) {}' | has __stack_chk_fail
}

test_fast_math_follows_the_last_level_as_in_gcc() {
    macros() { echo __FAST_MATH__ __NO_MATH_ERRNO__ __OPTIMIZE__ | "$@" -E -P - | xargs; }
    for flags in -Ofast '-Ofast -O2' '-O2 -Ofast' '-Ofast -O00' '-ffast-math -Ofast -O2' '-fno-fast-math -Ofast'; do
        same "$(macros minicc $flags)" "$(macros aarch64-linux-gnu-gcc $flags)"
    done
}

test_response_files() {
    printf '\xef\xbb\xbf-E -P\r\n"-DA=one two" @inner\r\n' >outer
    printf '%s\n' "-DB='\"#\"' a\\ b.c" >inner
    echo 'A B' >'a b.c'
    minicc @outer | has '^one two "#"$'
    echo @itself >itself
    refused 'includes itself' minicc @itself
}

test_search_paths() {
    mkdir -p quote first system after root/usr/include
    for folder in quote first system after; do echo "$folder" >$folder/$folder.h; echo "$folder" >$folder/both.h; done
    echo rooted >root/usr/include/rooted.h
    echo forced >forced.h
    printf '#include %s\n' '"both.h"' '<both.h>' '<system.h>' '<after.h>' '<rooted.h>' >a.c
    flags='-idirafter after -isystem system -Ifirst -iquote quote --sysroot=root -include forced.h'
    same "$(minicc -E -P $flags a.c | xargs)" 'forced quote first system after rooted'
    minicc -v -E $flags a.c 2>&1 | has '^ first$'
    same "$(minicc -E -P -DA -DB=2 -UA -Wp,-DC=3 - <<<'A B C' | xargs)" 'A 2 3'
}

test_dependency_rules() {
    mkdir out
    printf '#include <stdio.h>\n#include "a.h"\n' >a.c
    touch a.h
    same "$(minicc -MM a.c)" $'a.o: a.c \\\n a.h'
    minicc -M a.c | has 'stdio\.h'
    minicc -MMD -MP -c a.c -o out/b.o
    same "$(cat out/b.d)" $'out/b.o: a.c \\\n a.h\na.h:'
    minicc -MD -MT 'x y' -MQ '$z' -MF rule -c a.c
    has '^x y \$\$z: a\.c' <rule
    minicc -Wp,-MMD,other -c a.c
    only_files a.c a.h a.o other out rule
    minicc -MD -c a.c -o /dev/null
    test -f a.d
    memory=$(mktemp -d -p /dev/shm)
    trap 'rm -r "$memory"' EXIT
    minicc -MD -c a.c -o "$memory/b.o"
    test -f "$memory/b.d"
}

test_missing_tools_name_their_packages() {
    hello a.c
    mkdir empty some
    PATH=$PWD/empty "$MINICC" -c a.c
    refused 'apt-get install gcc-aarch64-linux-gnu' env PATH="$PWD/empty" "$MINICC" a.c
    refused 'apt-get install gcc-arm-none-eabi' env PATH="$PWD/empty" "$MINICC" --target=thumbv7m-none-eabi a.o
    ln -s "$(command -v arm-linux-gnueabihf-gcc)" some/
    refused 'apt-get install qemu-user' env PATH="$PWD/some" "$MINICC" run --target=arm-linux-gnueabihf a.c
    printf '#!/bin/sh\ncase "$*" in *-print-file-name*) echo libc.a ;; *) exit 1 ;; esac\n' >some/aarch64-linux-gnu-gcc
    chmod +x some/aarch64-linux-gnu-gcc
    refused 'apt-get install libc6-dev-arm64-cross' env PATH="$PWD/some" "$MINICC" a.c
}

test_real_inline_assembly_goes_through_the_assembler() {
    echo 'int main(void) { int x; __asm__("mov %w0, #5" : "=r"(x)); return x; }' >a.c
    exits 5 minicc run -O2 a.c
    echo 'void f(void) { __asm__("nonsense"); }' >b.c
    refused 'the assembler failed' minicc -c b.c
    only_files a.c b.c
}

test_looking_inside() {
    echo 'int f(unsigned char *p) { unsigned short i = *p; do i = p[i]; while (i < 100); return i; } void g(void) {}' >a.c
    minicc -O2 -S a.c -o plain.s
    look() { minicc -O2 -S a.c "$@" 2>../log; cmp a.s plain.s; cat ../log; }
    look --print-after=type-promotion | has 'IR after type-promotion on f'
    look --print-after=all --print-function=g | lacks '@f'
    look --print-changed | has '^\+ +%.* = phi'
    look -ftime-report | has ' ms .* instcombine$'
    look -Rpass=type-prom | has 'Rpass=type-promotion'
    look --opt-bisect-limit=-1 | lacks 'NOT running'
    minicc -O2 -S a.c --opt-bisect-limit=2 2>&1 | has '^BISECT: NOT running pass \(3\) '
    for pass in $(minicc --help | sed '1,/^Passes:/d' | awk '{ print $1 }'); do minicc -O2 -fverify -S a.c -fno-$pass; done
    refused "there is no pass 'nonsense'" minicc -S a.c --passes=gvn,nonsense
}

test_colour() {
    echo 'int x = y;' >a.c
    exits 1 minicc -c a.c 2>&1 | lacks $'\e'
    exits 1 minicc -c a.c -fdiagnostics-color 2>&1 | has $'\e'
}
