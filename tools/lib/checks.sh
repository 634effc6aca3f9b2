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

ok() { echo "ok: $*"; }
