# shellcheck shell=bash
# What tools/test and the scripts that it runs share. Source it from the checkout's root.
source tools/lib/setup.sh

# Builds that test the machinery take only these ops, so that their cost does not grow with the library.
# shellcheck disable=SC2034
few_ops="-DTILEGYM_OPS=add;matmul;rms_norm;softmax"

# The project's files, committed or not, that match an extended regular expression.
project_files() {
    if [[ -e .git ]]; then
        git ls-files --cached --others --exclude-standard | grep -vxFf <(git ls-files --deleted && echo)
    else
        find . -path './build*' -prune -o -type f -printf '%P\n'
    fi | grep -E "${1:-.}"
}

copy_project() {
    mkdir -p "$1"
    project_files . | tar -cf - -T - | tar -xf - -C "$1"
}

# Sets $scratch to a folder that is removed on exit.
make_scratch() {
    scratch=$(mktemp -d)
    trap 'rm -rf "$scratch"' EXIT
}

# expect STATUS PATTERN COMMAND...: the command exits so, and prints something that matches.
expect() {
    local output status=0
    output=$("${@:3}" 2>&1) || status=$?
    if [[ $status != "$1" ]] || ! grep -qE -- "$2" <<<"$output"; then
        echo "$output"
        die "expected status $1 and /$2/, but got status $status and the above from: ${*:3}"
    fi
}

# check_skips TAP_FILE [WHY_NO_GPU]: fails, naming them, if Criterion skipped tests for another reason than that.
# "test was skipped" is what it says of a test that a filter left out.
check_skips() {
    local excuses=(-e '# SKIP test was skipped' -e '# SKIP only with --all')
    [[ -z ${2:-} ]] || excuses+=(-e "$2")
    ! grep -F '# SKIP' "$1" | grep -vF "${excuses[@]}" | sed -E 's/^ok - (.*[^ ]) +# SKIP/skipped: \1:/' | grep .
}

# check_op_pages FOLDER GENERATED: the two hold the same pages. A missing one is written, and is still a failure.
check_op_pages() {
    local page status=0
    for page in "$2"/*.md; do
        if [[ ! -e $1/${page##*/} ]]; then
            install -D -m 644 -t "$1" "$page" "$2/README.md"
            echo "$1/${page##*/} was missing; it is written now, so commit it"
            status=1
        fi
    done
    if ! diff -ru "$1" "$2"; then
        echo "$1 is out of date; run: build/bin/tilegym ops --markdown -o $1"
        status=1
    fi
    return $status
}

ok() { echo "ok: $*"; }
