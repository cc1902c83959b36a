#!/usr/bin/env bash
# build_measured.sh PREFIX OUTPUT: builds measured.cc against the Google Benchmark in PREFIX.
set -euo pipefail
cd "$(dirname "$(readlink -f "$0")")/../.."
mkdir -p "$(dirname "$2")"
g++ -std=c++17 -Wall -Wextra -Werror -I. -Iinclude -isystem "$1/include" \
  tests/integrations/measured.cc tests/support/scenario.cc "$PWD/bazel-bin/tests/process/libshared.so" \
  -L"$1/lib" -Wl,-rpath,"$1/lib" -lbenchmark -pthread -o "$2"
