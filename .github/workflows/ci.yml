name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  without-real-data:
    name: Lint and tests, without the benchmarks' data
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    env:
      # PyTorch's CPU build. The usual one brings gigabytes of CUDA.
      PIP_EXTRA_INDEX_URL: https://download.pytorch.org/whl/cpu
      TRACKTUNE_TEST_TORCH: torch==2.13.0+cpu
      # Build the image on its real base.
      TRACKTUNE_TEST_PULL: "1"
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0 # a test installs from this clone with git
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - name: Install the programs that the tests use
        # .ci/run does so only as root. The image already has Chrome, and Compose as a plug-in of Docker.
        run: |
          sudo apt-get update --quiet
          sudo apt-get install --yes --quiet --no-install-recommends buildah postgresql strace
          sudo ln --symbolic --force /usr/libexec/docker/cli-plugins/docker-compose /usr/local/bin/docker-compose
      - name: Allow the user namespace that keeps the tests offline
        run: sudo sysctl --write kernel.apparmor_restrict_unprivileged_userns=0
      # The data may not be redistributed, so a runner cannot have it.
      - run: .ci/run --without-real-data
