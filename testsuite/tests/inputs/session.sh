# Runs one test of the command line in the current folder. Usage: session.sh MINICC REPOSITORY SCRIPT FUNCTION
set -Eeuo pipefail
trap 'echo "${BASH_SOURCE[0]##*/}:$LINENO: failed: $BASH_COMMAND" >&2' ERR
MINICC=$1 REPOSITORY=$2
mkdir bin tmp work
ln -s "$MINICC" bin/minicc
export PATH=$PWD/bin:$PATH TMPDIR=$PWD/tmp
cd work

# same FOUND EXPECTED
same() { [ "$1" = "$2" ] || { printf 'expected: %s\nfound:    %s\n' "$2" "$1" >&2; return 1; }; }

# has PATTERN, and lacks PATTERN: whether standard input has a match for the extended regular expression.
has() { local text; text=$(cat); grep -qE -- "$1" <<<"$text" || { printf 'no "%s" in:\n%s\n' "$1" "$text" >&2; return 1; }; }
lacks() { local text; text=$(cat); ! grep -E -- "$1" <<<"$text" >&2; }

# exits STATUS COMMAND...
exits() { local status=0; "${@:2}" || status=$?; same "$status" "$1"; }

# refused PATTERN COMMAND...: the command exits with 1 and says why.
refused() { exits 1 "${@:2}" 2>../errors; has "$1" <../errors; }

# only_files NAME...: these are all that is in the folder, and no temporary file is left.
only_files() { same "$(ls -A | xargs)" "$*"; same "$(ls -A "$TMPDIR")" ""; }

hello() { printf '#include <stdio.h>\nint main(void) { puts("hello"); }\n' >"$1"; }
run() { qemu-aarch64 -L /usr/aarch64-linux-gnu "$@"; }

source "$3"
"$4"
