# A tag such as v0.1.0 builds an archive for each system, and drafts a release for a person to publish.
name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  ci:
    uses: ./.github/workflows/ci.yml

  archive:
    strategy:
      fail-fast: false
      matrix:
        # The oldest Ubuntu, since the programs need the C library that they were built with, or a newer one.
        system: [ubuntu-22.04, macos-15, windows-2022]
    runs-on: ${{ matrix.system }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - name: Install Rust
        run: rustup toolchain install 1.95 --profile minimal && rustup default 1.95
      - name: Build the archive
        run: python release/archive.py target/dist
      - name: Review a change with what is in it
        run: |
          python -c 'import shutil, sys; shutil.unpack_archive(sys.argv[1], "target/unpacked")' \
            "$(find target/dist -type f ! -name '*.sha256')"
          program=$(echo "$PWD"/target/unpacked/*/bin)/agent-review
          if [[ $GITHUB_REF_TYPE == tag ]]; then
            test "$("$program" --version)" = "agent-review ${GITHUB_REF_NAME#v}"
          fi
          git init "$RUNNER_TEMP/trial"
          echo 'print("hello")' >"$RUNNER_TEMP/trial/hello.py"
          "$program" review --repository "$RUNNER_TEMP/trial"
          "$program" daemon stop
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.system }}
          path: target/dist/*
          if-no-files-found: error

  draft:
    if: github.ref_type == 'tag'
    needs: [ci, archive]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          merge-multiple: true
      - name: Draft the release
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: gh release create "$GITHUB_REF_NAME" --draft --verify-tag --generate-notes ./agent-review-*
