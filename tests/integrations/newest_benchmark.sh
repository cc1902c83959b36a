#!/usr/bin/env bash
# Runs the Google Benchmark tests against conda-forge's newest version of it.
set -euo pipefail
cd "$(dirname "$(readlink -f "$0")")/../.."
prefix=$DEV_CACHE/newest-benchmark
[[ -e $prefix/include/benchmark/benchmark.h ]] ||
  micromamba create -q -y -p "$prefix" -c conda-forge --override-channels benchmark
echo "Google Benchmark: $(basename "$prefix"/conda-meta/benchmark-*.json .json)"

mkdir -p build
g++ -std=c++17 -Wall -Wextra -Werror -I. -Iinclude -isystem "$prefix/include" \
  tests/integrations/measured.cc tests/support/scenario.cc "$PWD/bazel-bin/tests/process/libshared.so" \
  -L"$prefix/lib" -Wl,-rpath,"$prefix/lib" -lbenchmark -pthread -o build/measured_newest
MEASURED_PROGRAM=build/measured_newest PYTHONPATH=tests/support \
  /usr/bin/python3 -m pytest -q --tb=short -p no:cacheprovider tests/integrations/benchmark_test.py
