#!/usr/bin/env bash
# The CPU time of the SQLite sample with its scopes, as a multiple of the same with them compiled
# out. The two of a pair run at once on one CPU, so that they see the same machine. Even so a pair
# is some 3% off, which takes many pairs to average out.
#   whole_program.sh [ROUNDS]     each round has a pair on each of two CPUs
set -euo pipefail
cd "$(dirname "$(readlink -f "$0")")/.."
export PERFSCOPE_SINKS=jsonl:/dev/null LC_ALL=C
TIMEFORMAT='%3U %3S'
rounds=${1:-8}
cpus=$(awk -F'[-,\t]' '/Cpus_allowed_list/ { print $2, $3 }' /proc/self/status)

# timed CPU PROGRAM ARG...: prints the program's name, and its user and system seconds.
timed() { echo "$2 $({ time taskset -c "$1" "bazel-bin/samples/$2" "${@:3}" >/dev/null; } 2>&1)"; }

# pair CPU ARG...: prints the seconds with and without scopes.
pair() {
  { timed "$1" macro_db "${@:2}" & timed "$1" macro_db_unprofiled "${@:2}"; } |
    awk '{ took[$1] = $2 + $3 } END { print took["macro_db"], took["macro_db_unprofiled"] }'
}

compare() {
  for ((round = 0; round < rounds; ++round)); do
    for cpu in $cpus; do pair "$cpu" "$@" & done
    wait
  done | awk -v name="macro_db $*" '
    { ratio = $1 / $2; sum += ratio; squares += ratio * ratio; seconds += $2 }
    END {
      mean = sum / NR
      printf "%-40s %.3fx (standard error %.3f; %d pairs of %.1f s)\n", name, mean,
        sqrt((squares / NR - mean * mean) / (NR - 1)), NR, seconds / NR
    }'
}

compare /usr/include --prepare-once
compare /usr/include/linux
