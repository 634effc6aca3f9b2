# shellcheck shell=bash
# What tools/quickstart and tools/test share: installing what is missing, and building. Source it from the
# checkout's root.

jobs=${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}
venv=$PWD/build/venv

say() { printf '\n== %s\n' "$*"; }
die() {
    echo "error: $*" >&2
    exit 1
}
has() { command -v "$1" >/dev/null; }

# ---- System packages, by their Debian names ----

is_present() {
    case $1 in
    ninja-build) has ninja ;;
    libcjson-dev) pkg-config --exists libcjson ;;
    libonig-dev) pkg-config --exists oniguruma ;;
    libutf8proc-dev) pkg-config --exists libutf8proc ;;
    libcriterion-dev) pkg-config --exists criterion ;;
    libbenchmark-dev) pkg-config --exists benchmark ;;
    libclang-rt-dev) compgen -G "$(clang --print-runtime-dir)/libclang_rt.fuzzer*" ;;
    dpkg-dev) has dpkg-source ;;
    g++-mingw-w64-x86-64-posix) has x86_64-w64-mingw32-g++-posix ;;
    g++-aarch64-linux-gnu) has aarch64-linux-gnu-g++ ;;
    qemu-user) has qemu-aarch64 ;;
    wine64) [[ -x /usr/lib/wine/wine64 ]] ;;
    lld) has lld-link ;;
    python3-venv) python3 -c 'import ensurepip' ;;
    python3-dev) [[ -e $(python3 -c 'import sysconfig; print(sysconfig.get_path("include"))')/Python.h ]] ;;
    *) has "$1" ;;
    esac &>/dev/null
}

install_packages() {
    local package missing=() apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq)
    for package; do
        is_present "$package" || missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    has apt-get || die "install what Debian calls ${missing[*]}, and run this again"
    if ((EUID != 0)); then
        has sudo || die "as root, run: apt-get install ${missing[*]}"
        apt=(sudo "${apt[@]}")
    fi
    say "Installing ${missing[*]} with apt-get"
    "${apt[@]}" update || echo "apt-get update failed; trying the package lists as they are"
    "${apt[@]}" install -y --no-install-recommends "${missing[@]}" >/dev/null
}

# ---- Python packages, all below build/ ----

# install_requirements NAME [FOLDER [PIP_OPTION...]]: tools/requirements/NAME.txt, into the venv or a folder of its own.
install_requirements() {
    local wanted=tools/requirements/$1.txt folder=${2:-$venv}
    local installed=$folder/installed-$1.txt
    cmp -s "$wanted" "$installed" && return
    install_packages python3-venv
    [[ -x $venv/bin/pip ]] || python3 -m venv "$venv"
    say "Installing $(sed -e '/^#/d' -e 's/ *#.*//' "$wanted" | paste -sd ' ') into ${folder#"$PWD"/} with pip"
    "$venv/bin/pip" install --quiet --disable-pip-version-check --no-compile -r "$wanted" \
        ${2:+--upgrade --target "$2"} "${@:3}"
    cp "$wanted" "$installed"
}

# ---- CUDA ----

driver_version() { nvidia-smi --query-gpu=driver_version --format=csv,noheader 2>/dev/null | grep -om1 '^[0-9]\+'; }

has_cuda() { grep -q '^TILEGYM_HAS_CUDA:.*=ON' build/CMakeCache.txt; }

# With a driver but no usable toolkit, builds against NVIDIA's wheels.
provide_cuda() {
    local driver wheels
    if has_cuda || grep -q '^TILEGYM_CUDA:.*=OFF' build/CMakeCache.txt; then
        return
    fi
    driver=$(driver_version) || return 0
    wheels=cuda$((driver >= 580 ? 13 : 12))
    say "There is an NVIDIA driver ($driver) but no usable CUDA toolkit"
    install_requirements "$wheels" "$PWD/build/$wheels"
    # Each wheel has its own folders. A toolkit has one of each.
    local part toolkit=$PWD/build/$wheels/toolkit
    mkdir -p "$toolkit"
    for part in build/"$wheels"/nvidia/*/{include,lib}; do
        [[ ! -d $part ]] || cp -rlf "$part" "$toolkit"
    done
    configure build -UTILEGYM_CUDA_INCLUDE_DIR -UTILEGYM_CUDART -DCUDAToolkit_ROOT="$toolkit"
}

# ---- Building ----

# configure FOLDER [OPTION...]: shows only this project's messages, unless it fails.
configure() {
    local generator=()
    [[ -e $1/CMakeCache.txt ]] || generator=(-G Ninja)
    mkdir -p "$1"
    if ! cmake "${generator[@]}" -B "$@" >"$1/configure.log" 2>&1; then
        cat "$1/configure.log" >&2
        return 1
    fi
    sed -n 's/^-- \(tilegym: \)/\1/p' "$1/configure.log"
}

# build FOLDER [TARGET...]: in a pipe, shows only what goes wrong.
build() {
    local command=(cmake --build "$1" --parallel "$jobs" --target "${@:2}")
    (($# > 1)) || command+=(all)
    if [[ -t 1 ]]; then
        "${command[@]}"
    elif ! "${command[@]}" >"$1/build.log" 2>&1; then
        grep -v '^\[[ 0-9/%]*\]' "$1/build.log" >&2
        return 1
    fi
}

# Installs what a build needs, and configures build/.
set_up() {
    install_packages gcc g++ cmake ninja-build pkg-config libcjson-dev libcriterion-dev libbenchmark-dev \
        libonig-dev libutf8proc-dev
    say "Configuring build/"
    configure build
    provide_cuda
}
