name: test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { os: ubuntu-latest, python: "3.11", tests: tests }
          - { os: ubuntu-latest, python: "3.13", tests: tests }
          - { os: macos-latest, python: "3.13", tests: tests }
          # The main suite needs links, exec bits and /bin/sh.
          - { os: windows-latest, python: "3.13", tests: windows }
    runs-on: ${{ matrix.os }}
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v7
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: actions/setup-python@v7
        with:
          python-version: ${{ matrix.python }}
      - if: runner.os == 'Linux'
        run: python scripts/dev.py lint
      - run: python scripts/dev.py test ${{ matrix.tests }}
