# Runs the checks on GitHub, and publishes the site on request. See docs/contributing.md.
name: CI

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:
    inputs:
      publish:
        description: Publish the site on GitHub Pages
        type: boolean
        default: false

permissions:
  contents: read

jobs:
  tests:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
        python: ["3.11", "3.13"]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 30
    env:
      OPENBLAS_NUM_THREADS: 1 # pytest already starts one process for each core
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      # These two lines are `make test`. Windows has no make.
      - run: python -m pip install --editable ".[test]"
      - run: python -m pytest -n auto --maxprocesses 4 --skip-slow

  lint-and-site:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - uses: actions/setup-node@v5
        with:
          node-version: 22
      - run: make lint
      - run: make site
      - if: inputs.publish
        uses: actions/upload-pages-artifact@v4
        with:
          path: site

  publish:
    if: inputs.publish
    needs: [tests, lint-and-site]
    runs-on: ubuntu-latest
    concurrency: pages
    permissions:
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.pages.outputs.page_url }}
    steps:
      - id: pages
        uses: actions/deploy-pages@v4
