name: Tests and bundles

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, windows-latest, macos-latest]
        python: ["3.11", "3.14"]
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version: ${{ matrix.python }}
      - run: python packaging/start.py lint
        if: runner.os == 'Linux' && matrix.python == '3.11'
      - run: python packaging/start.py test

  bundle:
    if: github.event_name != 'pull_request'
    strategy:
      fail-fast: false
      matrix:
        # A bundle runs only on systems at least as new as its builder, so this is not ubuntu-latest.
        os: [ubuntu-24.04, windows-latest, macos-latest]
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version: "3.11"
      - run: python packaging/bundle.py
      # An archive of its own keeps the links and modes that an artifact's zip would lose.
      - run: tar -czf gdviz-${{ runner.os }}.tar.gz -C dist ${{ runner.os == 'macOS' && 'gdviz.app' || 'gdviz' }}
      - uses: actions/upload-artifact@v7
        with:
          name: gdviz-${{ runner.os }}
          path: gdviz-${{ runner.os }}.tar.gz
