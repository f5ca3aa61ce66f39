# shellcheck shell=bash
# Sourced by the scripts that build for other systems. It installs what is missing, on Debian or
# Ubuntu x86-64, and defines `cross`.

tools=${SCOPE_CROSS_ROOT:-/var/tmp/scope-cross}
rust=1.96.0
windows=x86_64-pc-windows-gnu
mkdir -p "$tools/bin"

from_apt() { # PROGRAM PACKAGE...
    command -v "$1" >/dev/null || {
        apt-get update -q && apt-get install -qy --no-install-recommends "${@:2}"
    }
}

from_apt x86_64-w64-mingw32-gcc gcc-mingw-w64-x86-64-win32
compgen -G "$tools/rust/conda-meta/rust-$rust-*" >/dev/null ||
    micromamba create -qy -p "$tools/rust" -c conda-forge rust=$rust rust-src=$rust
[ -x "$tools/py/bin/cargo-zigbuild" ] || {
    python3 -m venv --clear "$tools/py" && "$tools/py/bin/pip" install -q cargo-zigbuild==0.24.1
}
# Only these two, since conda's C compiler would take the place of the system's.
ln -sf "$tools"/rust/bin/{cargo,rustc} "$tools/bin"
export PATH=$tools/bin:$tools/py/bin:$PATH RUSTC=$tools/rust/bin/rustc RUSTC_BOOTSTRAP=1
export CARGO_TARGET_DIR=$tools/target CARGO_TARGET_X86_64_UNKNOWN_LINUX_GNU_LINKER=gcc

# There is no ready `std` for most targets, so it is built from source. That leaves these out.
startup=$tools/rust/lib/rustlib/$windows/lib
mkdir -p "$startup"
for part in rsbegin rsend; do
    [ -e "$startup/$part.o" ] || rustc --target $windows --emit=obj -O -o "$startup/$part.o" \
        "$tools/rust/lib/rustlib/src/rust/library/rtstartup/$part.rs"
done

# Apple's SDK may be used only on a Mac. These stubs just make the binary load each framework, in
# which its symbols are then found as it starts.
stub() { # FILE INSTALLED_PATH
    mkdir -p "$(dirname "$tools/apple/$1")"
    printf '%s\n' '--- !tapi-tbd' 'tbd-version: 4' 'targets: [ x86_64-macos, arm64-macos ]' \
        "install-name: '$2'" '...' >"$tools/apple/$1.tbd"
}
for name in CoreFoundation Foundation IOKit Security SystemConfiguration; do
    stub $name.framework/$name /System/Library/Frameworks/$name.framework/$name
done
stub libobjc /usr/lib/libobjc.A.dylib

cross() { # TARGET CARGO_ARGUMENT... -- RUSTC_ARGUMENT...
    local build=(rustc --locked --bin scope -Zbuild-std -Zwarnings --target "$@")
    local -x CARGO_BUILD_WARNINGS=deny
    case $1 in
    *-windows-*) cargo "${build[@]}" ;;
    *-musl) cargo-zigbuild "${build[@]}" -Clink-self-contained=no ;;
    *-darwin)
        cargo-zigbuild "${build[@]}" -L "framework=$tools/apple" -L "$tools/apple" \
            -Clink-arg=-Wl,-undefined,dynamic_lookup
        ;;
    esac
}
