# repeat COUNT TEXT
repeat() { seq "$1" | sed "c $2"; }

# chain COUNT LINK: a function whose statement starts with that many links.
chain() { { echo 'void f(int a) {'; repeat "$1" "$2"; echo 'a; }'; } >a.c; }

test_chains_are_limited() {
    for link in 'a +' 'a =' 'a,' '-' '(int)' 'sizeof' 'a ? a :' 'if (a) ; else' 'while (a)'; do
        chain 3000 "$link"
        minicc -w -fsyntax-only a.c
        chain 250100 "$link"
        refused 'limit of 250000' minicc -fsyntax-only a.c
    done
}

test_brackets_are_limited() {
    { echo 'int x ='; repeat 2048 '('; echo 1; repeat 2048 ')'; echo ';'; } >a.c
    minicc -fsyntax-only a.c
    { echo 'int x ='; repeat 2049 '('; } >a.c
    refused 'limit of 2048' minicc -fsyntax-only a.c
}

test_declarators_are_limited() {
    { echo int; repeat 2049 '*'; echo 'p;'; } >a.c
    refused 'limit of 2048' minicc -fsyntax-only a.c
}
