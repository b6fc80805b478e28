#!/usr/bin/env bash
# Build the wheel, install it for other systems, and test it there under emulation.
#
#   tools/emulate.sh [aarch64] [windows] [old-x86] [-- PYTEST ARGUMENTS]
#
# It needs Debian on x86-64, with micromamba. As root, it installs qemu-user and Wine if they are
# missing. Set EMULATE_FOLDER to keep the downloads between runs.
set -euo pipefail
cd "$(dirname "$0")/.."
renice -n 19 $$ >/dev/null

systems=()
while (($#)) && [[ $1 != -- ]]; do systems+=("$1") && shift; done
((${#systems[@]})) || systems=(aarch64 windows old-x86)
tests=("${@:2}")
((${#tests[@]})) || tests=(tests/engine tests/geometry tests/scanner tests/faults -m 'not slow')

work=${EMULATE_FOLDER:-$(mktemp -d)}
[[ -v EMULATE_FOLDER ]] || trap 'rm -rf "$work"' EXIT
mkdir -p "$work"
unset PYTHONPATH PYTHONPYCACHEPREFIX PYTHONDONTWRITEBYTECODE
uv="$work/tools/bin/uv"

need() { # PROGRAM PACKAGE...
    command -v "$1" >/dev/null && return
    apt-get update -qq
    DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${@:2}" >/dev/null
}

build_wheel() {
    [[ -x $uv ]] || { python3 -m venv "$work/tools" && "$work/tools/bin/pip" install -q uv; }
    rm -rf "$work/dist"
    COCOEVAL_LITE_PLATFORMS=all "$uv" build -q --wheel -o "$work/dist"
    # Without the sources beside them, the tests can only import what was installed.
    rm -rf "$work/checkout" && mkdir "$work/checkout"
    cp -r .ci data docs tests tools README.md pyproject.toml "$work/checkout"
    [[ ! -d ../shared ]] || ln -sfn "$(realpath ../shared)" "$work/shared"
}

install_wheel() { # FOLDER PLATFORM PYTHON
    "$uv" pip install -q --python "$work/tools" --target "$1" --python-platform "$2" \
        --python-version "$3" --only-binary :all: --reinstall-package cocoeval-lite \
        "$(echo "$work"/dist/*.whl)[test]"
}

check() { # PYTHON...
    cd "$work/checkout"
    "$@" .ci/check_wheel.py
    rm -f results.xml
    "$@" -m pytest -q -p no:cacheprovider --junitxml results.xml "${tests[@]}"
    test -s results.xml # Wine can end with status 0 after a crash.
}

# Debian's arm64 Python, unpacked into a folder. apt keeps its lists there too.
aarch64() {
    need qemu-aarch64 qemu-user
    local root="$work/aarch64" apt="$work/apt" package python version
    if [[ ! -e $root/usr/bin/python3 ]]; then
        mkdir -p "$apt/lists/partial" "$apt/archives/partial" && touch "$apt/status"
        local options=(
            -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o Dir::Cache="$apt"
            -o Dir::State::Lists="$apt/lists" -o Dir::State::status="$apt/status"
        )
        apt-get "${options[@]}" update
        apt-get "${options[@]}" install -y --download-only --no-install-recommends python3 libstdc++6
        for package in "$apt"/archives/*.deb; do dpkg -x "$package" "$root"; done
    fi
    # Child processes start from sys.executable, so that must be something this machine can run.
    python="$root/usr/bin/python"
    printf '#!/bin/sh\nexec qemu-aarch64 -cpu cortex-a53 -L "%s" -0 "%s" "%s3" "$@"\n' \
        "$root" "$python" "$python" >"$python"
    chmod +x "$python"
    version=$("$python" -c 'import sysconfig; print(sysconfig.get_python_version())')
    install_wheel "$root/usr/lib/python3/dist-packages" aarch64-manylinux_2_31 "$version"
    check "$python"
}

windows() {
    need wine wine wine64
    local root="$work/windows"
    if [[ ! -e $root/python.exe ]]; then
        micromamba create -q -y -p "$root" --platform win-64 -c conda-forge python=3.12
        rm "$root/DLLs/_wmi.pyd" # Wine 8 cannot answer its queries.
    fi
    install_wheel "$root/Lib/site-packages" x86_64-pc-windows-msvc 3.12
    # numpy needs functions that only Microsoft's own C runtime has.
    export WINEDLLOVERRIDES='ucrtbase=n,b' WINEPREFIX="$work/wine" WINEDEBUG=-all LC_ALL=C.UTF-8
    export WINEPATH="Z:$root/Library/bin"
    check wine "$root/python.exe" </dev/null 2>&1 | cat
}

# A processor from 2008, which must be given the lower of the two levels.
old-x86() {
    need qemu-x86_64 qemu-user
    local root="$work/old-x86"
    "$uv" venv -q --allow-existing --python "$work/tools/bin/python" "$root"
    "$uv" pip install -q --python "$root" --reinstall-package cocoeval-lite "$work"/dist/*.whl
    cd "$work/checkout"
    # numpy's BLAS must not be told to use this machine's instructions.
    OPENBLAS_CORETYPE=Nehalem qemu-x86_64 -cpu Nehalem "$root/bin/python" .ci/check_wheel.py
}

build_wheel
outcomes=()
for system in "${systems[@]}"; do
    printf '\n=== %s (at %d s)\n' "$system" "$SECONDS"
    set +e
    (set -e; "$system")
    # Under `if` or `||`, bash would ignore the `set -e`.
    # shellcheck disable=SC2181
    if (($? == 0)); then outcomes+=("$system: ok"); else outcomes+=("$system: FAILED"); fi
done
printf '\n%s' "${outcomes[@]}" "$SECONDS s in all" ''
[[ ${outcomes[*]} != *FAILED* ]]
