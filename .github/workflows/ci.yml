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
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v4
      - run: .ci/run
