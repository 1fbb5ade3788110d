# A tag such as v1.2.3 publishes an archive and a wheel for each platform. By hand, it only builds them.
name: release
on:
  push:
    tags: ["v[0-9]*"]
  workflow_dispatch:
permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - run: rustup toolchain install 1.95 --profile minimal
      - if: github.ref_type == 'tag'
        run: grep -qx "version = \"${GITHUB_REF_NAME#v}\"" Cargo.toml
      - run: cargo +1.95 test --locked

  build:
    needs: check
    strategy:
      matrix:
        include:
          - { runner: ubuntu-latest, target: x86_64-unknown-linux-gnu }
          - { runner: ubuntu-24.04-arm, target: aarch64-unknown-linux-gnu }
          - { runner: macos-latest, target: aarch64-apple-darwin }
          - { runner: macos-15-intel, target: x86_64-apple-darwin }
          - { runner: windows-latest, target: x86_64-pc-windows-msvc }
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with: { python-version: "3.12" }
      - uses: PyO3/maturin-action@v1
        with:
          target: ${{ matrix.target }}
          rust-toolchain: "1.95"
          manylinux: "2_28"
          args: --profile dist --locked --out wheels
      - name: Install the wheel, try it, and pack the same binary
        shell: bash
        env:
          NAME: fieldtrace-${{ matrix.target }}
        run: |
          python -m pip install --no-index wheels/*.whl
          fieldtrace trace -C fixtures/shop users.email | grep customer_dashboard
          mkdir -p "$NAME/man" "$NAME/completions" dist
          cp "$(python -c 'import shutil; print(shutil.which("fieldtrace"))')" README.md LICENSE reports/explorer/vendor/dagre.LICENSE "$NAME"
          fieldtrace man --output "$NAME/man/fieldtrace.1"
          for command in scan list trace gaps impact check privacy docs verify completions man schema; do
            fieldtrace man "$command" --output "$NAME/man/fieldtrace-$command.1"
          done
          for shell in bash zsh fish powershell; do
            fieldtrace completions "$shell" --output "$NAME/completions/fieldtrace.$shell"
          done
          tar -czf "dist/$NAME.tar.gz" "$NAME"
          cp wheels/*.whl dist
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: dist

  publish:
    if: github.ref_type == 'tag'
    needs: build
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with: { path: dist, merge-multiple: true }
      - env:
          GH_TOKEN: ${{ github.token }}
          IS_EARLY: ${{ contains(github.ref_name, '-') }}
        run: |
          (cd dist && sha256sum -- * > ../SHA256SUMS)
          gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --generate-notes --prerelease="$IS_EARLY" dist/* SHA256SUMS

  pypi:
    needs: publish
    runs-on: ubuntu-latest
    # PyPI must list this workflow and environment as a trusted publisher.
    environment: release
    permissions:
      id-token: write
    steps:
      - uses: actions/download-artifact@v4
        with: { path: dist, merge-multiple: true }
      - run: rm dist/*.tar.gz
      - uses: pypa/gh-action-pypi-publish@release/v1
