"""Wraps built binaries as archives, npm packages and wheels, with what installs the archives."""

import argparse
import base64
import gzip
import hashlib
import io
import json
import os
import tarfile
import tomllib
import zipfile
from dataclasses import dataclass
from pathlib import Path
from string import Template

HERE = Path(__file__).resolve().parent
CRATE = tomllib.loads((HERE.parent / "Cargo.toml").read_text())["package"]
NAME: str = CRATE["name"]
VERSION: str = CRATE["version"]
DOCUMENTS = {name: (HERE.parent / name).read_bytes() for name in ("LICENSE", "README.md")}
# Where the archives will be served from. The installer can also be told when it is run.
BASE_URL = os.environ.get("SCOPE_RELEASE_URL", "")

Files = dict[str, bytes]


@dataclass(frozen=True)
class Platform:
    # As Node names them.
    os: str
    cpu: str
    wheel_tag: str

    @property
    def binary(self) -> str:
        return "scope.exe" if self.os == "win32" else "scope"

    @property
    def npm_name(self) -> str:
        return f"{NAME}-{self.os}-{self.cpu}"


# A static binary suits either C library.
PLATFORMS = {
    "x86_64-unknown-linux-musl": Platform(
        "linux", "x64", "manylinux_2_17_x86_64.musllinux_1_1_x86_64"
    ),
    "aarch64-unknown-linux-musl": Platform(
        "linux", "arm64", "manylinux_2_17_aarch64.musllinux_1_1_aarch64"
    ),
    "x86_64-apple-darwin": Platform("darwin", "x64", "macosx_13_0_x86_64"),
    "aarch64-apple-darwin": Platform("darwin", "arm64", "macosx_13_0_arm64"),
    "x86_64-pc-windows-gnu": Platform("win32", "x64", "win_amd64"),
}


def mode(name: str) -> int:
    return 0o755 if Path(name).stem == "scope" else 0o644


def pack(path: Path, files: Files) -> None:
    """No time is recorded, so the same files give the same archive."""
    if path.suffix in (".zip", ".whl"):
        with zipfile.ZipFile(path, "w") as archive:
            for name, content in files.items():
                member = zipfile.ZipInfo(name)
                member.external_attr = (0o100000 | mode(name)) << 16
                archive.writestr(member, content, zipfile.ZIP_DEFLATED)
    else:
        with gzip.GzipFile(path, "wb", 6, mtime=0) as sink, tarfile.open(None, "w", sink) as tar:
            for name, content in files.items():
                entry = tarfile.TarInfo(name)
                entry.size, entry.mode = len(content), mode(name)
                tar.addfile(entry, io.BytesIO(content))


def npm_package(out: Path, name: str, files: Files, **fields: object) -> None:
    manifest = {key: CRATE[key] for key in ("version", "description", "license")}
    text = json.dumps({"name": name, **manifest, **fields}, indent=2)
    files = {"package.json": text.encode(), **DOCUMENTS, **files}
    pack(out / f"{name}-{VERSION}.tgz", {f"package/{path}": it for path, it in files.items()})


def wheel(out: Path, platform: Platform, binary: bytes) -> None:
    """The binary is the wheel's only script, so no Python is started to run it."""
    stem = f"{NAME.replace('-', '_')}-{VERSION}"
    info = f"{stem}.dist-info"
    about = (
        f"Metadata-Version: 2.4\nName: {NAME}\nVersion: {VERSION}\n"
        f"Summary: {CRATE['description']}\nLicense-Expression: {CRATE['license']}\n"
        "License-File: LICENSE\nDescription-Content-Type: text/markdown\n\n"
    )
    tags = "".join(f"Tag: py3-none-{tag}\n" for tag in platform.wheel_tag.split("."))
    files = {
        f"{stem}.data/scripts/{platform.binary}": binary,
        f"{info}/licenses/LICENSE": DOCUMENTS["LICENSE"],
        f"{info}/METADATA": about.encode() + DOCUMENTS["README.md"],
        f"{info}/WHEEL": f"Wheel-Version: 1.0\nRoot-Is-Purelib: false\n{tags}".encode(),
    }
    record = ""
    for name, content in files.items():
        digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).decode().rstrip("=")
        record += f"{name},sha256={digest},{len(content)}\n"
    files[f"{info}/RECORD"] = f"{record}{info}/RECORD,,\n".encode()
    pack(out / f"{stem}-py3-none-{platform.wheel_tag}.whl", files)


def checksum(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


def formula(archives: dict[Platform, Path]) -> str:
    sources = ""
    for system, block in (("darwin", "macos"), ("linux", "linux")):
        sources += f"\n  on_{block} do\n"
        for platform, archive in archives.items():
            if platform.os == system:
                sources += (
                    f"    on_{'arm' if platform.cpu == 'arm64' else 'intel'} do\n"
                    f'      url "{BASE_URL or archive.parent.as_uri()}/{archive.name}"\n'
                    f'      sha256 "{checksum(archive)}"\n    end\n'
                )
        sources += "  end\n"
    return Template((HERE / "formula.rb.in").read_text()).substitute(CRATE, sources=sources)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path, help="the folder to write")
    parser.add_argument("binaries", nargs="+", metavar="TARGET=PATH")
    arguments = parser.parse_args()
    out: Path = arguments.out.resolve()
    out.mkdir(parents=True, exist_ok=True)

    archives = {}
    for target, _, path in (it.partition("=") for it in arguments.binaries):
        if target not in PLATFORMS:
            parser.error(f"{target} is none of {', '.join(PLATFORMS)}")
        platform, binary = PLATFORMS[target], Path(path).read_bytes()
        files = {platform.binary: binary}
        archives[platform] = (
            out / f"{NAME}-{target}.{'zip' if platform.os == 'win32' else 'tar.gz'}"
        )
        pack(archives[platform], {**files, **DOCUMENTS})
        npm_package(out, platform.npm_name, files, os=[platform.os], cpu=[platform.cpu])
        wheel(out, platform, binary)

    launcher = {"scope.js": (HERE / "npm/scope.js").read_bytes()}
    natives = {platform.npm_name: VERSION for platform in archives}
    npm_package(out, NAME, launcher, bin={"scope": "scope.js"}, optionalDependencies=natives)
    (out / f"{NAME}.rb").write_text(formula(archives))
    (out / "install.sh").write_text((HERE / "install.sh").read_text().replace("@URL@", BASE_URL))
    sums = "".join(f"{checksum(path)}  {path.name}\n" for path in sorted(out.iterdir()))
    (out / "SHA256SUMS").write_text(sums)
    print(sums, end="")


if __name__ == "__main__":
    main()
