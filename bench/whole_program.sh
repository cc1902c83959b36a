#!/usr/bin/env bash
# The CPU time of the SQLite sample with its scopes, as a multiple of the same with them compiled
# out. The runs alternate.
set -euo pipefail
cd "$(dirname "$(readlink -f "$0")")/.."
export PERFSCOPE_SINKS=jsonl:/dev/null LC_ALL=C
TIMEFORMAT='%3U %3S'

for _ in {1..15}; do
  for program in macro_db macro_db_unprofiled; do
    echo -n "$program "
    { time "bazel-bin/samples/$program" /usr/include/linux >/dev/null; } 2>&1
  done
done | awk '{ print $1, $2 + $3 }' | sort -k2 -n | awk '
  { seconds[$1, ++runs[$1]] = $2 }
  END {
    on = "macro_db"; out = "macro_db_unprofiled"; middle = (runs[on] + 1) / 2
    printf "%-52s %7.3fx (median %6.3fx; %.2f / %.2f s)\n", "the SQLite sample / the same, compiled out",
      seconds[on, 1] / seconds[out, 1], seconds[on, middle] / seconds[out, middle],
      seconds[on, 1], seconds[out, 1]
  }'
