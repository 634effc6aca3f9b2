# shellcheck shell=bash
# Building for another system, into build/SYSTEM. What that takes of other projects goes into build/SYSTEM/needs.
# Source it from the checkout's root, after setup.sh.

# private_apt FOLDER TYPE ARCHITECTURE COMMAND...: apt-get on this machine's Debian mirrors, with lists of its own,
# so that the machine's are left alone. It downloads into FOLDER.
private_apt() {
    local state=$PWD/$1/apt
    local options=(-qq -o Dir::Etc::SourceList="$state/sources.list" -o Dir::Etc::SourceParts="$state/none" -o Dir::Cache="$state"
        -o Dir::State::Lists="$state/lists" -o Dir::State::Status=/dev/null -o APT::Architecture="$3"
        -o APT::Architectures="$3" -o APT::Sandbox::User="$(id -un)")
    mkdir -p "$state/lists/partial" "$state/none"
    # shellcheck disable=SC2016 # apt-get expands these.
    apt-get indextargets --format '$(REPO_URI) $(RELEASE) main' 'Origin: Debian' | sort -u |
        sed "s/^/$2 /" >"$state/sources.list"
    apt-get "${options[@]}" update
    env -C "$1" apt-get "${options[@]}" "${@:4}" >/dev/null
}

# install_cuda_wheels FOLDER PLATFORM...: NVIDIA's headers, runtime and NVRTC for that system.
install_cuda_wheels() {
    local platforms=("${@:2}")
    install_requirements cuda13 "$PWD/$1" --only-binary :all: "${platforms[@]/#/--platform=}"
}

# configure_for SYSTEM [OPTION...]
configure_for() {
    local needs=$PWD/build/$1/needs
    PKG_CONFIG_LIBDIR=$needs/usr/lib/pkgconfig:$needs/usr/lib/aarch64-linux-gnu/pkgconfig PKG_CONFIG_SYSROOT_DIR=$needs \
        configure "build/$1" --toolchain "$PWD/cmake/cross/$1.cmake" -DTILEGYM_CUDA=ON \
        -DCUDAToolkit_ROOT="$needs/cuda/nvidia/cu13" -DTILEGYM_OPS="${TILEGYM_OPS:-}" "${@:2}"
}

# Debian has no cJSON for Windows, so it is built from Debian's source.
build_cjson_for_windows() {
    local needs=build/windows/needs
    [[ ! -e $needs/usr/bin/libcjson.dll ]] || return 0
    say "Building cJSON for Windows"
    private_apt $needs deb-src amd64 source cjson
    configure $needs/cjson -S $needs/cjson-*/ --toolchain "$PWD/cmake/cross/windows.cmake" -DCMAKE_BUILD_TYPE=Release \
        -DCMAKE_INSTALL_PREFIX=/usr -DENABLE_CJSON_TEST=OFF -DENABLE_CUSTOM_COMPILER_FLAGS=OFF
    build $needs/cjson
    DESTDIR=$PWD/$needs cmake --install $needs/cjson >/dev/null
}

# Leaves all that a Windows machine needs, but for NVIDIA's libraries, in build/windows/installed.
build_for_windows() {
    install_packages cmake ninja-build pkg-config dpkg-dev g++-mingw-w64-x86-64-posix
    build_cjson_for_windows
    install_cuda_wheels build/windows/needs/cuda win_amd64
    configure_for windows
    build build/windows
    cmake --install build/windows --prefix "$PWD/build/windows/installed" >/dev/null
    cp build/windows/needs/usr/bin/libcjson.dll build/windows/bin/tilegym_ppo.exe build/windows/installed/bin
    cp build/windows/needs/cjson-*/LICENSE build/windows/installed/share/doc/tilegym/cJSON-LICENSE
}

build_for_arm() {
    local package needs=build/arm/needs
    install_packages cmake ninja-build pkg-config g++-aarch64-linux-gnu
    if [[ ! -d $needs/usr ]]; then
        private_apt $needs deb arm64 download libcjson1 libcjson-dev
        for package in "$needs"/*.deb; do
            dpkg-deb --extract "$package" $needs
        done
    fi
    install_cuda_wheels $needs/cuda manylinux2014_aarch64
    configure_for arm
    build build/arm
    cmake --install build/arm --prefix "$PWD/build/arm/installed" >/dev/null
}
