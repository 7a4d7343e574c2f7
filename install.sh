#!/bin/sh
# Installs, upgrades or removes pfr. Nothing happens before the last line, so a cut-off copy of
# this script is harmless.

PACKAGE=power-failure-resumer
MARKER=.pfr-install
# All that an install consists of. Hooks and the login service store the path of bin/pfr.
FILES="bin/pfr skills/pfr/SKILL.md install.sh LICENSE"
PYTHON_MARKER=Dicklesworthstone/power_failure_resumer
PYTHON_PROGRAM=power_failure_resumer.sh
MAX_UNPACKED_MB=128
MAX_MEMBERS=5000

usage() {
    cat <<'END'
Usage: install.sh [OPTIONS]

Installs pfr from the checkout or unpacked release that this script is in, or from:
  --repo URL          a git repository
  --ref REF           a branch, tag or commit of that repository, or of this checkout
  --offline TARBALL   a release tarball, checked against TARBALL.sha256

  --prefix DIR        Where the files go [default: ~/.local/share/pfr]
  --bin-dir DIR       Where the pfr link goes [default: ~/.local/bin]
  --easy-mode         Add that folder to PATH in your shells' rc files
  --install-skill     Link the pfr skill into Claude Code and Codex
  --no-install-skill  Do not ask about the skill
  --verify            Run pfr --doctor afterwards, and fail if it does
  --force             Install even if up to date; uninstall even if the hooks stay
  --uninstall         Remove pfr, its hooks, login service and skill; keep saved plans
  --quiet             Print only warnings and errors
  --no-gum            Accepted and ignored
END
}

say() { [ -n "$quiet" ] || printf '%s\n' "$*"; }
warn() { printf 'install.sh: %s\n' "$*" >&2; }
fail() { warn "$@"; exit 1; }
wrong_call() { warn "$* (see --help)"; exit 2; }
has() { command -v "$1" >/dev/null; }
on_macos() { [ "$(uname -s)" = Darwin ]; }
present() { [ -e "$1" ] || [ -L "$1" ]; }
links_to() { [ "$(readlink "$1")" = "$2" ]; }
quoted() { printf "'%s'" "$(printf '%s' "$1" | sed "s/'/'\\\\''/g")"; }

absolute() {
    case $1 in
        ?*/) absolute "${1%/}" ;;
        /*) printf '%s' "$1" ;;
        \~/*) printf '%s' "$HOME/${1#??}" ;;
        *) printf '%s' "$PWD/${1#./}" ;;
    esac
}

set_option() {
    case $2 in '' | -*) wrong_call "$1 needs a value" ;; esac
    case $1 in
        --prefix) prefix=$(absolute "$2") ;;
        --bin-dir) bin_dir=$(absolute "$2") ;;
        --offline) tarball=$(absolute "$2") ;;
        --repo) repo=$2 ;;
        --ref) ref=$2 ;;
    esac
}

read_options() {
    [ -n "${HOME:-}" ] || fail "HOME is not set"
    prefix=${HOME%/}/.local/share/pfr bin_dir=${HOME%/}/.local/bin
    tarball='' repo='' ref='' easy='' skill=ask verify='' force='' quiet='' action=install_pfr
    while [ $# -gt 0 ]; do
        case $1 in
            --prefix | --bin-dir | --offline | --repo | --ref) set_option "$1" "${2:-}"; shift ;;
            --prefix=* | --bin-dir=* | --offline=* | --repo=* | --ref=*) set_option "${1%%=*}" "${1#*=}" ;;
            --easy-mode) easy=1 ;;
            --install-skill) skill=yes ;;
            --no-install-skill) skill=no ;;
            --verify) verify=1 ;;
            --force) force=1 ;;
            --uninstall) action=uninstall_pfr ;;
            --quiet) quiet=1 ;;
            --no-gum) ;;
            -h | --help) usage; exit ;;
            *) wrong_call "unknown option: $1" ;;
        esac
        shift
    done
    [ -z "$tarball" ] || [ -z "$repo$ref" ] || wrong_call "--offline does not go with --repo or --ref"
    program=$prefix/bin/pfr link=$bin_dir/pfr
    [ "$link" != "$program" ] || wrong_call "--bin-dir must not be the bin folder of --prefix"
}

# Prints whose the prefix is: nobody, pfr, python or other.
prefix_owner() {
    if ! present "$prefix" || { [ -d "$prefix" ] && [ -z "$(ls -A "$prefix")" ]; }; then
        echo nobody
    elif grep -qsxF "$PACKAGE" "$prefix/$MARKER"; then
        echo pfr
    elif grep -qsxF "$PYTHON_MARKER" "$prefix/$MARKER"; then
        echo python
    elif [ -f "$prefix/$PYTHON_PROGRAM" ] && [ -f "$prefix/lib/discover.py" ] && [ ! -e "$prefix/install.sh" ]; then
        # Its early installs have no marker. A checkout of it has an install.sh, and is not one.
        echo python
    else
        echo other
    fi
}

check_destination() {
    owner=$(prefix_owner)
    [ "$owner" != other ] || fail "$prefix is not a pfr install: move it, or choose another --prefix"
    if present "$link" && ! links_to "$link" "$program" && ! links_to "$link" "$prefix/$PYTHON_PROGRAM"; then
        fail "$link does not belong to an install in $prefix: move it, or choose another --bin-dir"
    fi
}

check_checksum() {
    [ -f "$tarball" ] || fail "$tarball is not a file"
    expected=$(LC_ALL=C grep -saEio '[0-9a-f]{64}' "$tarball.sha256" | head -n 1 | tr A-F a-f)
    [ -n "$expected" ] || fail "no SHA-256 checksum in $tarball.sha256: put the release's checksum file there"
    if has sha256sum; then actual=$(sha256sum <"$tarball"); else actual=$(shasum -a 256 <"$tarball"); fi
    [ "${actual%% *}" = "$expected" ] || fail "$tarball does not match its checksum: fetch both files again"
}

check_archive() {
    refused="refusing $tarball:"
    # Measured by reading, since tars differ in how they list sizes.
    limit=$((MAX_UNPACKED_MB * 1024 * 1024))
    size=$(tar -xzOf "$tarball" 2>/dev/null | head -c $((limit + 1)) | wc -c)
    [ $((size)) -le $limit ] || fail "$refused it unpacks to more than $MAX_UNPACKED_MB MB"
    tar -tzf "$tarball" >"$work/names" 2>/dev/null || fail "$refused it is not a whole .tar.gz file"
    [ $(($(wc -l <"$work/names"))) -le $MAX_MEMBERS ] || fail "$refused it has more than $MAX_MEMBERS members"
    if grep -Eq '^/|(^|/)\.\.(/|$)' "$work/names"; then
        fail "$refused a member's path leads outside it"
    fi
    if LC_ALL=C tar -tvzf "$tarball" | grep -Eq '^[^-d]| link to '; then
        fail "$refused it holds a link, a device or another special file"
    fi
    top=$(head -n 1 "$work/names" | cut -d / -f 1)
    if [ "${top:-.}" = . ] || grep -qv / "$work/names" || cut -d / -f 1 "$work/names" | grep -qvxF -e "$top"; then
        fail "$refused it does not have exactly one top folder"
    fi
}

is_checkout() { grep -qs "^name = \"$PACKAGE\"" "$1/Cargo.toml"; }

# Sets origin, the folder to install from, and commit when that came from git.
find_origin() {
    origin='' commit=''
    # When the script is piped to a shell, $0 is that shell.
    [ ! -f "$0" ] || origin=$(CDPATH='' cd -- "$(dirname -- "$0")" && pwd)
    if [ -n "$tarball" ]; then
        check_checksum
        check_archive
        mkdir "$work/unpacked"
        tar -xzf "$tarball" --no-same-owner --no-same-permissions -C "$work/unpacked"
        origin=$work/unpacked/$top
    elif [ -n "$repo$ref" ]; then
        clone "${repo:-$origin}"
    elif [ -z "$origin" ] || [ -e "$origin/$MARKER" ]; then
        fail "nothing to install from: run the install.sh of a checkout, or give --repo URL or --offline TARBALL"
    fi
}

clone() {
    has git || fail "--repo and --ref need git"
    origin=$work/clone
    git clone --quiet -- "$1" "$origin" || fail "could not clone '$1': check --repo"
    [ -z "$ref" ] || git -C "$origin" checkout --quiet "$ref" -- || fail "$1 has no branch, tag or commit '$ref'"
    commit=$(git -C "$origin" rev-parse HEAD)
    if [ -z "$force" ] && [ -x "$program" ] && grep -qsxF "$commit" "$prefix/$MARKER"; then
        origin=$prefix
    fi
}

build() {
    has cargo || fail "building pfr needs Rust (https://rustup.rs); or install a release with --offline"
    say "Building pfr..."
    # With the folder in PATH, cargo does not advise the user to add it.
    PATH=$PATH:$new/bin cargo install ${quiet:+--quiet} --locked --no-track --path "$origin" --root "$new" ||
        fail "the build failed, and nothing was changed"
}

# Collects the files of the new install in $work/new.
gather() {
    new=$work/new
    mkdir -p "$new/bin" "$new/skills/pfr"
    for file in $FILES; do
        if [ "$file" = bin/pfr ] && is_checkout "$origin"; then continue; fi
        cp "$origin/$file" "$new/$file" 2>/dev/null ||
            fail "${tarball:-${ref:-${repo:-$origin}}} is neither a checkout nor a release of pfr: it has no $file"
    done
    [ -e "$new/bin/pfr" ] || build
    chmod 755 "$new/bin/pfr" "$new/install.sh"
    printf '%s\n' "$PACKAGE" ${commit:+"$commit"} >"$new/$MARKER"
}

up_to_date() {
    [ -x "$program" ] && links_to "$link" "$program" || return 1
    for file in $FILES; do
        cmp -s "$new/$file" "$prefix/$file" || return 1
    done
}

# A browser marks what it downloads, tar and cp pass the mark on, and macOS kills an unsigned
# program that has it.
lift_quarantine() {
    on_macos || return 0
    for file in $FILES; do
        # It fails for a file without the mark.
        xattr -d com.apple.quarantine "$stage/new/$file" 2>/dev/null || true
    done
}

# Each file is renamed over the old one, so that a hook never finds pfr missing or half written.
put_in_place() {
    mkdir -p "$prefix" "$bin_dir" || fail "choose a --prefix and a --bin-dir that you can write to"
    stage=$(mktemp -d "$prefix/.staging.XXXXXX")
    cp -Rp "$new" "$stage/new"
    lift_quarantine
    "$stage/new/bin/pfr" --version >/dev/null || fail "that pfr does not run on this machine, and nothing was changed"
    sync "$stage/new/bin/pfr"
    for file in $MARKER $FILES; do
        mkdir -p "$(dirname "$prefix/$file")" "$(dirname "$stage/old/$file")"
        [ ! -e "$prefix/$file" ] || cp -p "$prefix/$file" "$stage/old/$file"
        replaced="$file $replaced"
        mv -f "$stage/new/$file" "$prefix/$file"
    done
    links_to "$link" "$program" || ln -sf "$program" "$link" || fail "could not create $link"
    replaced=''
}

clean_up() {
    set +e
    for file in $replaced; do
        if [ -e "$stage/old/$file" ]; then mv -f "$stage/old/$file" "$prefix/$file"; else rm -f "$prefix/$file"; fi
    done
    [ -z "$replaced" ] || warn "the install was rolled back"
    rm -rf "$work" ${stage:+"$stage"}
    [ -z "$stage" ] || remove_empty_folders
}

remove_empty_folders() {
    rmdir "$prefix/skills/pfr" "$prefix/skills" "$prefix/bin" "$prefix" 2>/dev/null || true
}

# Runs a command with the place of the skill in each account of each agent.
for_each_agent() {
    claude=${CLAUDE_CONFIG_DIR:-$HOME/.claude} codex=${CODEX_HOME:-$HOME/.codex}
    for folder in "$claude" "$codex"; do
        [ ! -d "$folder" ] || "$1" "$folder/skills/pfr"
    done
    for sessions in "$HOME"/.claude*/projects "$HOME"/.codex*/sessions; do
        folder=${sessions%/*}
        case $folder in "${claude%/}" | "${codex%/}") continue ;; esac
        case ${folder##*/} in *[-._]bak* | *backup* | *bkp* | *copy* | *[-._]old* | *[-._]orig*) continue ;; esac
        [ ! -d "$sessions" ] || "$1" "$folder/skills/pfr"
    done
}

# A link, so that an upgrade reaches the agents too.
link_skill() {
    links_to "$1" "$prefix/skills/pfr" && return
    if [ "$skill" = ask ] && [ -z "$quiet" ] && [ -t 2 ]; then
        printf 'Install the pfr skill as %s? [y/N] ' "$1" >&2
        read -r answer </dev/tty || answer=n
        case $answer in [yY]*) ;; *) return 0 ;; esac
    elif [ "$skill" != yes ]; then
        return 0
    fi
    if present "$1"; then
        warn "$1 is already there: remove it to get this version's skill"
    elif mkdir -p "${1%/*}" && ln -s "$prefix/skills/pfr" "$1"; then
        say "Installed the skill as $1"
    else
        fail "pfr is installed, but its skill could not be linked as $1"
    fi
}

unlink_skill() {
    if links_to "$1" "$prefix/skills/pfr"; then rm "$1"; fi
}

# The Python pfr copied its skill. An unchanged copy becomes a link to ours.
take_over_skill() {
    if [ ! -L "$1" ] && diff -r "$work/python-skill" "$1" >/dev/null 2>&1; then
        rm -r "$1"
        ln -s "$prefix/skills/pfr" "$1"
    fi
}

remove_python() {
    [ "$skill" = no ] || for_each_agent take_over_skill
    for name in $PYTHON_PROGRAM lib docs skills/pfr/agents; do
        rm -rf "${prefix:?}/$name"
    done
    say "Replaced the Python pfr. Its saved plans still load."
}

add_to_rc() {
    # bash, zsh and fish all read this line.
    line="export PATH=$(quoted "$bin_dir"):\"\$PATH\" # added for pfr"
    [ -e "$2" ] || [ "$(basename "${SHELL:-sh}")" = "$1" ] || return 0
    if grep -qsF "$line" "$2" || { mkdir -p "${2%/*}" && printf '\n%s\n' "$line" >>"$2"; }; then
        say "$2 puts $bin_dir in the PATH of new shells."
        in_rc=1
    fi
}

# Every tab on macOS is a login shell, for which bash reads only the first profile that exists.
bash_rc() {
    on_macos || { echo .bashrc; return; }
    for name in .bash_profile .bash_login .profile; do
        [ ! -e "$HOME/$name" ] || { echo "$name"; return; }
    done
    echo .bash_profile
}

check_path() {
    case :$PATH: in
        *:"$bin_dir":* | *:"$bin_dir/":*)
            first=$(command -v pfr)
            cmp -s "$first" "$program" || warn "$first comes before $link in PATH"
            return
            ;;
    esac
    in_rc=''
    if [ -n "$easy" ]; then
        add_to_rc bash "$HOME/$(bash_rc)"
        add_to_rc zsh "${ZDOTDIR:-$HOME}/.zshrc"
        add_to_rc fish "${XDG_CONFIG_HOME:-$HOME/.config}/fish/config.fish"
        [ -n "$in_rc" ] || warn "found no rc file to write to: add $bin_dir to PATH yourself"
    else
        warn "$bin_dir is not in PATH: add it, or run this again with --easy-mode"
    fi
}

install_pfr() {
    check_destination
    stage='' replaced=''
    work=$(mktemp -d "${TMPDIR:-/tmp}/pfr-install.XXXXXX")
    trap clean_up EXIT
    trap 'exit 1' HUP INT TERM
    find_origin
    gather
    [ "$owner" != python ] || cp -R "$prefix/skills/pfr" "$work/python-skill" 2>/dev/null || true
    if [ -z "$force" ] && up_to_date; then
        say "$("$program" --version) is already up to date."
    else
        put_in_place
        say "Installed $("$program" --version) as $link"
    fi
    [ "$owner" != python ] || remove_python
    for_each_agent link_skill
    [ "$skill" != yes ] || [ -n "$(for_each_agent echo)" ] || warn "found neither Claude Code nor Codex to give the skill to"
    check_path
    [ -z "$verify" ] || "$program" --doctor || fail "pfr is installed, but a check above failed"
    say "To see that pfr can open a tab in your terminal, run: pfr --doctor --live"
}

uninstall_pfr() {
    case $(prefix_owner) in
        pfr) ;;
        nobody) say "pfr is not installed in $prefix."; return ;;
        *) fail "$prefix was not installed by this script, and is left alone" ;;
    esac
    if removed=$("$program" setup --remove -y); then
        say "$removed"
    elif [ -z "$force" ]; then
        fail "pfr could not remove its hooks or login service: mend that, or add --force to leave them"
    fi
    for_each_agent unlink_skill
    if links_to "$link" "$program"; then rm "$link"; fi
    for file in $FILES $MARKER; do
        rm -f "$prefix/$file"
    done
    remove_empty_folders
    say "Uninstalled pfr. Saved plans stay in ${PFR_STATE_DIR:-${XDG_STATE_HOME:-$HOME/.local/state}/pfr}."
}

main() {
    set -eu
    read_options "$@"
    "$action"
}

# The braces keep a copy that is cut off within this line from running without its options.
{ main "$@"; }
