name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    container: python:3.11-bookworm  # Debian, whose Chromium and PostgreSQL the tests use
    timeout-minutes: 90
    env:
      PIP_CACHE_DIR: /tmp/pip-cache  # in a container, pip turns off its cache in a home folder that root does not own
    steps:
      - uses: actions/checkout@v5
      - uses: actions/cache@v5
        with:
          path: /tmp/pip-cache
          key: pip-${{ hashFiles('constraints.txt') }}
          restore-keys: pip-
      - run: .ci/run
