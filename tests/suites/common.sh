# shellcheck shell=bash
# Helpers for the outside suites and .ci/run. Sourcing this moves to the project's root.
# A tool that cannot be had is a failure, never a skip.

cd "$(dirname "${BASH_SOURCE[0]}")/../.." || exit

# Where suites keep what they install.
OUTSIDE=$PWD/target/outside

fail() {
    echo "error: $*" >&2
    exit 1
}

# apt_install PACKAGE...
apt_install() {
    local apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq)
    command -v apt-get >/dev/null || fail "there is no apt-get; install your system's equivalent of: $*"
    ((EUID == 0)) || apt=(sudo "${apt[@]}")
    # One unreachable source fails the update, yet the packages may be in another.
    "${apt[@]}" update || true
    "${apt[@]}" install --yes --no-install-recommends "$@" || fail "cannot install: $*"
}

# need PROGRAM [PACKAGE]: installs the Debian package unless the program is on PATH.
need() {
    command -v "$1" >/dev/null || apt_install "${2:-$1}"
    command -v "$1" >/dev/null || fail "\`$1\` is still not on PATH"
}

# python_env NAME REQUIREMENT...: makes $OUTSIDE/NAME a virtual environment with these packages.
python_env() {
    local folder=$OUTSIDE/$1
    shift
    need python3
    local wanted
    wanted="$folder $(python3 --version) $*"
    [[ -f $folder/installed && $(<"$folder/installed") == "$wanted" ]] && return
    python3 -c 'import ensurepip' 2>/dev/null || apt_install python3-venv
    python3 -m venv --clear "$folder"
    "$folder/bin/python" -m pip install --quiet --disable-pip-version-check "$@"
    echo "$wanted" >"$folder/installed"
}

# The peer that the code intelligence is measured beside.
crg_env() {
    python_env crg code-review-graph==2.3.9
}

# conda_env NAME PACKAGE...: makes $OUTSIDE/NAME an environment with these conda-forge packages.
conda_env() {
    local folder=$OUTSIDE/$1
    shift
    [[ -f $folder/installed && $(<"$folder/installed") == "$folder $*" ]] && return
    command -v micromamba >/dev/null || fail "\`micromamba\` is not on PATH; it is needed to install: $*"
    rm -rf "$folder"
    micromamba create --quiet --yes --prefix "$folder" --channel conda-forge "$@" || fail "cannot install: $*"
    echo "$folder $*" >"$folder/installed"
}

# npm_env NAME PACKAGE...: installs these packages in $OUTSIDE/NAME.
npm_env() {
    local folder=$OUTSIDE/$1
    shift
    [[ -f $folder/installed && $(<"$folder/installed") == "$*" ]] && return
    need node nodejs
    need npm
    npm install --silent --ignore-scripts --no-audit --no-fund --prefix "$folder" "$@"
    echo "$*" >"$folder/installed"
}

# What drives Chromium, and checks a page's accessibility.
browser_env() {
    npm_env browser playwright-core@1.64.1 axe-core@4.11.0
}

# The Agent Client Protocol's SDK, a checker of its schema, and the SDK for a tool server.
acp_env() {
    npm_env acp @agentclientprotocol/sdk@2.14.0 ajv@8.17.1 @modelcontextprotocol/server@2.4.0
}

# What the VS Code extension's package.json names, where its compiler and vsce look for it.
extension_env() {
    need node nodejs
    need npm
    npm install --silent --ignore-scripts --no-audit --no-fund --no-package-lock --prefix editors/vscode
}

# Puts agent-review and agent-reviewd first on PATH: those in AGENT_REVIEW_BIN, or a new build.
use_binaries() {
    local folder=${AGENT_REVIEW_BIN-} program
    if [[ -z $folder ]]; then
        cargo build --locked
        folder=$(cargo metadata --locked --no-deps --format-version 1 |
            sed 's/.*"target_directory":"\([^"]*\)".*/\1/')/debug
    fi
    for program in agent-review agent-reviewd; do
        [[ -x $folder/$program ]] || fail "$folder has no $program"
    done
    PATH=$(cd "$folder" && pwd):$PATH
}

# Sets SCRATCH to an empty folder, with a daemon of its own and none of the user's Git settings.
# The folder and the daemon go when the suite exits. Call use_binaries first.
use_scratch() {
    SCRATCH=$(mktemp -d)
    export AGENT_REVIEW_HOME=$SCRATCH/state
    trap 'agent-review daemon stop >/dev/null; rm -rf "$SCRATCH"' EXIT
    export GIT_CONFIG_GLOBAL=/dev/null GIT_CONFIG_NOSYSTEM=1
    export GIT_AUTHOR_NAME=Suite GIT_AUTHOR_EMAIL=suite@example.invalid
    export GIT_COMMITTER_NAME=Suite GIT_COMMITTER_EMAIL=suite@example.invalid
    unset GIT_DIR GIT_WORK_TREE GIT_INDEX_FILE
}
