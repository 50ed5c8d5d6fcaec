# debug PROGRAM COMMAND...: runs gdb's commands on the program, under qemu.
debug() {
    local commands=() qemu=qemu-aarch64
    for command in "${@:2}"; do commands+=(-ex "$command"); done
    [[ $1 != *thumb* ]] || qemu=qemu-arm
    rm -f socket
    timeout 60 $qemu -g socket "./$1" >/dev/null &
    until [ -S socket ]; do kill -0 $!; sleep 0.05; done
    timeout 60 gdb-multiarch -nx -q -batch -ex 'target remote socket' "${commands[@]}" -ex kill "./$1" 2>&1
    wait $! || true
}

test_gdb_breaks_on_lines_and_prints_variables() {
    cat >points.c <<'END'
struct point { int x, y; unsigned flags : 3; const char *name; enum { UP, DOWN = -3 } way; };
static int total = 7;
int descend(struct point *p, int n) {
    _Alignas(64) char tag[4] = "hi";
    for (int i = 0; i < 2; i++) {
        int n = i * 3;
        total += n;
    }
    if (n == 0)
        return tag[0];
    return descend(p, n - 1) + 1;
}
int main(void) {
    struct point p = {1, 2, 5, "origin", DOWN};
    return descend(&p, 2);
}
END
    minicc -g -static points.c -o direct
    minicc -g -S points.c
    minicc -static points.s -o assembled
    minicc --target=arm-linux-gnueabihf -g -static points.c -o thumb
    for program in direct assembled thumb; do
        debug $program 'break descend' continue 'break 7' continue continue 'print n' delete 'break 10' continue \
            backtrace 'print *p' 'print total' 'print tag' >log
        has 'descend \(p=0x[0-9a-f]+, n=2\) at points.c:4' <log
        has '^\$1 = 3$' <log
        has '^#2 .* in descend \(p=0x[0-9a-f]+, n=2\) at points.c:11' <log
        has '^#3 .* in main \(\) at points.c:15' <log
        has '\{x = 1, y = 2, flags = 5, name = 0x[0-9a-f]+ "origin", way = DOWN\}' <log
        has '^\$3 = 16$' <log
        has '^\$4 = "hi' <log
    done
}

test_optimised_code_unwinds_from_every_instruction() {
    cat >walk.c <<'END'
__attribute__((noinline)) int leaf(int x) { return x * 3; }
__attribute__((noinline)) int walk(int x) {
    if (x == 0) return 1;
    volatile char fixed[5000];
    fixed[x] = 1;
    return leaf(x) + x + fixed[x];
}
__attribute__((noinline)) int grow(int n) {
    volatile char moving[n];
    moving[0] = walk(0) + walk(n);
    return moving[0];
}
volatile int three = 3;
int main(void) { return grow(three) + 1; }
END
    minicc -O2 -static walk.c -o walk
    printf 'while !$_caller_is("main", 0)\nbacktrace 4\necho step\\n\nstepi\nend\n' >steps
    debug walk 'break *grow' continue 'source steps' >log
    [ "$(grep -c '^step$' log)" -gt 30 ]
    same "$(grep -c '^#.* in main ()' log)" "$(grep -c '^step$' log)"
}

test_dwarf_is_well_formed() {
    for flags in -O0 -O2 '-O2 -ffunction-sections'; do
        minicc -g $flags -c "$REPOSITORY/testsuite/tests/run/scopes.c" -fdebug-prefix-map="$REPOSITORY=/source"
        llvm-dwarfdump-22 --verify scopes.o | has 'No errors'
        llvm-dwarfdump-22 scopes.o | has '"/source/testsuite/tests/run/scopes.c"'
    done
}
