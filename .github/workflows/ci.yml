name: CI

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

env:
  # The minimum that Cargo.toml declares.
  RUSTUP_TOOLCHAIN: "1.95"

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, macos-15]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v5
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --component clippy,rustfmt
      - run: cargo fmt --check
      - run: cargo clippy --locked --all-targets -- -D warnings
      - run: cargo test --locked --no-fail-fast
      - if: runner.os == 'Linux'
        name: Test the macOS code on Linux
        run: |
          sudo apt-get update -qq
          sudo apt-get install -qq --no-install-recommends lsof
          cargo clippy --locked --all-targets --features simulated-macos -- -D warnings
          cargo test --locked --no-fail-fast --features simulated-macos
      - if: runner.os == 'Linux'
        run: git ls-files -z '*.sh' '*.bash' .ci ':!*.tbd' | xargs -0 shellcheck

  real-agents:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - uses: mamba-org/setup-micromamba@v2
      - run: tests/real/run.sh
        shell: bash -el {0}

  applescript:
    runs-on: macos-15
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v5
      # A script compiles only against the dictionary of the application that it talks to.
      # The runner's own list of casks may name a Ghostty from before 1.3, which has none.
      - run: brew update --quiet && brew install --cask ghostty iterm2
      - name: Make both applications known to the system
        env:
          LSREGISTER: /System/Library/Frameworks/CoreServices.framework/Frameworks/LaunchServices.framework/Support/lsregister
        run: |
          for app in /Applications/Ghostty.app /Applications/iTerm.app; do
            # If the compiler starts a quarantined application, it waits at a dialog that nobody sees.
            sudo xattr -dr com.apple.quarantine "$app"
            # `application id` asks Launch Services, which may not know an application that was never opened.
            "$LSREGISTER" -f "$app"
            plutil -extract CFBundleShortVersionString raw "$app/Contents/Info.plist"
          done
      - name: Compile every script
        # Naming the shell turns pipefail on.
        shell: bash
        timeout-minutes: 5
        run: git ls-files -z '*.applescript' | xargs -0 -t -n 1 osacompile -o "$RUNNER_TEMP/script.scpt"

  release:
    if: github.ref_type == 'tag' || github.event_name == 'workflow_dispatch'
    needs: [test, real-agents, applescript]
    strategy:
      matrix:
        os: [ubuntu-24.04, ubuntu-24.04-arm, macos-15, macos-15-intel]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - name: Make the tarball, and install from it
        run: |
          tarball=$(.ci/package)
          ./install.sh --offline "$tarball" --no-install-skill
          ~/.local/bin/pfr --dry-run
      - uses: actions/upload-artifact@v4
        with:
          name: pfr-${{ matrix.os }}
          path: target/dist/
          if-no-files-found: error
