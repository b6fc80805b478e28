# Build the one wheel for all platforms, test it on each, and publish it with a release.
name: wheel

on:
  push:
    branches: [main]
  pull_request:
  release:
    types: [published]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  build:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: pip install build
      - run: python -m build
        env:
          COCOEVAL_LITE_PLATFORMS: all
      - uses: actions/upload-artifact@v4
        with:
          name: dist
          path: dist
          if-no-files-found: error

  test:
    needs: build
    strategy:
      fail-fast: false
      matrix:
        include:
          - { system: ubuntu-latest, python: "3.14" }
          - { system: ubuntu-24.04-arm, python: "3.10" }
          - { system: macos-latest, python: "3.13" }
          - { system: macos-15-intel, python: "3.12" }
          - { system: windows-latest, python: "3.12" }
    runs-on: ${{ matrix.system }}
    defaults:
      run:
        shell: bash
    env:
      PYTHONSAFEPATH: 1 # Child processes must find the wheel, and not the checkout.
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
      - uses: actions/download-artifact@v4
        with:
          name: dist
          path: dist
      - name: Test the wheel
        run: |
          pip install "$(echo dist/*.whl)[test]"
          python .ci/check_wheel.py
          pytest -n auto -m 'not slow'
      - name: Build from the sdist on this system
        run: |
          pip install --force-reinstall --no-deps dist/*.tar.gz
          python .ci/check_wheel.py

  publish:
    if: github.event_name == 'release'
    needs: test
    runs-on: ubuntu-latest
    environment: pypi
    permissions:
      id-token: write # For trusted publishing, which needs no stored token.
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: dist
          path: dist
      - uses: pypa/gh-action-pypi-publish@release/v1
