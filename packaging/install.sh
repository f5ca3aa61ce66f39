#!/bin/sh
# Installs scope in ~/.local/bin, or in SCOPE_INSTALL_DIR, from the release at SCOPE_RELEASE_URL.
set -eu

fail() {
    echo "scope was not installed: $1" >&2
    exit 1
}

url=${SCOPE_RELEASE_URL:-@URL@}
folder=${SCOPE_INSTALL_DIR:-$HOME/.local/bin}
[ -n "$url" ] || fail "set SCOPE_RELEASE_URL to the address of the release's files"
case $(uname -s) in
Linux) system=unknown-linux-musl ;;
Darwin) system=apple-darwin ;;
*) fail "this script is for Linux and macOS. On Windows use the zip file, npm or uv" ;;
esac
case $(uname -m) in
x86_64 | amd64) processor=x86_64 ;;
aarch64 | arm64) processor=aarch64 ;;
*) fail "there is no binary for $(uname -m). Build one with cargo" ;;
esac

archive=scope-agents-$processor-$system.tar.gz
mkdir -p "$folder"
# Beside its place, so that the last step is a rename.
work=$(mktemp -d "$folder/.scope.XXXXXX")
trap 'rm -rf "$work"' EXIT
for file in SHA256SUMS "$archive"; do
    curl -fsSL -o "$work/$file" "$url/$file" || fail "cannot fetch $url/$file"
done
sum=$({ sha256sum || shasum -a 256; } <"$work/$archive" 2>/dev/null)
grep -qxF "${sum%% *}  $archive" "$work/SHA256SUMS" || fail "$archive does not match its checksum"
tar -xzf "$work/$archive" -C "$work" scope
mv -f "$work/scope" "$folder/scope"

echo "Installed $folder/scope. Run \`scope install\` to attach it to your agents."
case :$PATH: in
*:"$folder":*) ;;
*) echo "Add $folder to your PATH." ;;
esac
