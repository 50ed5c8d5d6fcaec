# Functions enough for output larger than a pipe holds. 3000 of them start threads unasked.
large() { for i in $(seq "${2:-400}"); do echo "int f$i(int *p, int n) { int s = $i; while (n--) s = s * $i + p[n]; return s; }"; done >"$1"; }

test_a_failed_compile_keeps_the_old_output() {
    echo 'int x = ;' >a.c
    echo old >a.o
    refused 'a.c:1' minicc -c -MD a.c
    same "$(cat a.o)" old
    only_files a.c a.o
}

test_a_failed_link_keeps_the_old_output() {
    echo 'int absent(void); int main(void) { return absent(); }' >a.c
    echo old >a.out
    refused 'undefined reference' minicc a.c
    same "$(cat a.out)" old
    only_files a.c a.out
}

test_every_file_is_compiled_and_reported_in_order() {
    echo 'int x = first;' >a.c
    hello b.c
    echo 'int x = second;' >c.c
    exits 1 minicc -c a.c b.c c.c 2>../log
    same "$(grep -oE "'(first|second)'" ../log | xargs)" 'first second'
    only_files a.c b.c b.o c.c
}

test_an_output_that_is_an_input_is_refused() {
    echo '#include "a.h"' >a.c
    echo 'int main(void) {}' >a.h
    minicc -c a.c
    minicc -S -emit-llvm a.c
    echo '-c a.c' >a.words
    touch a.ld
    ln -s a.c soft
    ln a.c hard
    sums=$(cksum a.*)
    for words in 'a.c -o a.c' '-c a.c -o ./a.c' '-E a.c -o soft' '-S a.c -o hard' '-c a.c -o a.h' 'a.c -o a.h' \
        'a.o -o a.o' '-S -emit-llvm a.ll' '-c a.c -MD -MF a.c' '@a.words -o a.words' 'a.c -Ta.ld -o a.ld' \
        'explain a.c -o a.c' 'explain a.c -o a.h' 'explain a.c --html a.h'; do
        refused 'would overwrite the input' minicc $words
    done
    same "$(cksum a.*)" "$sums"
}

test_two_outputs_of_one_name_are_refused() {
    mkdir sub
    hello a.c
    hello sub/a.c
    refused "'a.o' would be written twice" minicc -c a.c sub/a.c
    refused "'a.o' would be written twice" minicc -c a.c -MD -MF a.o
    for words in '-c a.c -MD -MF sub/../a.o' 'a.c -MD -MF a.out' 'explain a.c --json -o page --html ./page'; do
        refused 'would be written twice' minicc $words
    done
    minicc -c a.c -MD -MF sub/a.o
}

test_devices_pipes_and_links_are_written_through() {
    hello a.c
    minicc -c a.c -o /dev/null
    minicc a.c -o /dev/null
    test -c /dev/null
    minicc -S a.c -o /dev/stdout | has main:
    mkfifo pipe
    minicc -S a.c -o pipe &
    has main: <pipe
    wait $!
    touch real
    ln -s real link
    minicc -S a.c -o link
    test -L link
    has main: <real
    only_files a.c link pipe real
}

test_outputs_follow_the_umask() {
    hello a.c
    umask 027
    minicc -c a.c
    minicc a.o
    same "$(stat -c %a a.o a.out | xargs)" '640 750'
}

test_a_full_disk_is_an_error() {
    large a.c
    refused 'cannot write .*No space left' minicc -S a.c -o /dev/full
    refused 'cannot write .*No space left' minicc -E a.c >/dev/full
    refused "cannot write 'absent/a.o'" minicc -c a.c -o absent/a.o
    echo old >a.s
    (ulimit -f 1; refused "cannot write 'a.s'" minicc -S a.c)
    same "$(cat a.s)" old
    only_files a.c a.s
}

test_a_closed_pipe_is_an_error() {
    large a.c
    refused 'cannot write .*Broken pipe' minicc -S a.c -o - | true
}

test_an_interrupted_link_leaves_nothing() {
    hello a.c
    # A linker that writes half of its output, and then sees minicc told to stop.
    printf '#!/bin/bash\necho half >"${@: -1}"\nkill -TERM $PPID\n' >../bin/aarch64-linux-gnu-gcc
    chmod +x ../bin/aarch64-linux-gnu-gcc
    exits 143 minicc a.c
    only_files a.c
    (trap "" TERM; minicc a.c)
    only_files a.c a.out
}

test_names_stay_text() {
    name='-é $(touch x) "#;: \ @'
    printf '#include "%s"\nint main(void) { return odd(); }\n' 'h $#.h' >"./$name.c"
    echo 'int odd(void) __asm__("a name, \"odd\""); int odd(void) { return 3; }' >'h $#.h'
    minicc -g -MD -MF rule -S -o a.s -- "$name.c"
    minicc -c a.s
    minicc -o "$name" -- "$name.c"
    exits 3 run "./$name"
    llvm-nm-22 a.o | has 'T a name, "odd"$'
    touch a.s
    make --question --file=rule a.s
    mv a.o @a.o
    echo --nonsense >a.o
    minicc ./@a.o
    test ! -e x
}

test_the_same_bytes_on_every_run_and_thread_count() {
    large a.c
    for target in aarch64-linux-gnu arm-linux-gnueabihf; do
        for stage in -c -S; do
            minicc -O2 -g --target=$target $stage a.c --jobs=1 -o first
            for jobs in 1 2 7; do minicc -O2 -g --target=$target $stage a.c --jobs=$jobs -o - | cmp - first; done
        done
    done
}

test_the_same_executable_on_every_run() {
    hello a.c
    minicc -g a.c -o first
    minicc -g a.c -o second
    cmp first second
}

test_tokens_go_back_to_make() {
    large a.c 3000
    printf '.PHONY: all plain\nall: 1.o 2.o\n%%.o:\n\t+minicc -O2 -c a.c -o $@\nplain:\n\tminicc -O2 -c a.c -o 3.o\n' >Makefile
    same "$(make --silent -j4 all plain 2>&1)" ''
    cmp 1.o 3.o
}

test_a_small_address_space_is_enough() {
    large a.c 3000
    ulimit -v 900000
    minicc -O2 -c a.c
}
