# shellcheck shell=bash
# The tests that every system gets. `run PROGRAM ARGUMENT...` runs an installed program under its emulator, and
# `path_for_it PATH` spells a path as that system does.
source tools/lib/checks.sh
source tools/lib/cross.sh

unset TILEGYM_BACKEND TILEGYM_DEVICE TILEGYM_PLUGINS TILEGYM_LOG TILEGYM_CACHE_DIR TILEGYM_CUTILE_PATH
umask go-w
slow=(--timeout 900) # for an emulator on a busy machine

# move_in SYSTEM: copies the installation to $home, whose name has a space and letters of several scripts.
move_in() {
    home="$scratch/Prüfung 数据"
    cp -r "build/$1/installed" "$home"
    TILEGYM_CACHE_DIR=$(path_for_it "$home/кэш/kernels")
    export TILEGYM_CACHE_DIR
}

test_lock_and_bundle() {
    local lock bundle
    lock=$(path_for_it "$home/замок 1.json") bundle=$(path_for_it "$home/отчёт 1.json")
    expect 0 'passed +backend cpu' run tilegym doctor "${slow[@]}" --lock "$lock" --bundle "$bundle"
    grep -q "\"system\":.\"$1" "$home/отчёт 1.json" || die "the bundle does not name the system $1"
    grep -q 'кэш' "$home/отчёт 1.json" || die "the bundle does not name the cache's folder"
    python3 -m json.tool "$home/отчёт 1.json" >/dev/null
    expect 0 '^No drift' run tilegym doctor "${slow[@]}" --verify "$lock" --lock "$lock"
    sed -i 's/"13\.0"/"12.9"/' "$home/замок 1.json"
    expect 1 'CUDA runtime was 12.9, and is 13.0' run tilegym doctor "${slow[@]}" --verify "$lock"
    ok "the doctor passes, writes its bundle and lock, and finds drift"
}

# test_ppo_loss PLUGIN
test_ppo_loss() {
    cp "$1" "$home"
    TILEGYM_PLUGINS=$(path_for_it "$home/${1##*/}") \
        expect 0 '^[1-9][0-9]* passed, 0 failed' run tilegym check ppo_loss --backend cpu --no-gpu-tiles "${slow[@]}"
    ok "a plugin passes its generated tests"
}
