# shellcheck shell=bash
# Which Bazel builds this checkout. Its offline WORKSPACE serves versions 4 to 7.

# Debian's has a name of its own, under which no other Bazel on the PATH hides it.
find_bazel() {
  command -v bazel-4 || { [[ $(bazel --version 2>/dev/null) == "bazel "[4-7].* ]] && command -v bazel; }
}

# run_bazel COMMAND [ARG...]
run_bazel() {
  local bazel version startup=() flags=(--disk_cache="$DEV_CACHE/bazel")
  bazel=$(find_bazel) || die "this needs a Bazel from 4 to 7 on the PATH"
  version=$("$bazel" --version)
  [[ $version != "bazel 7."* ]] || flags+=(--noenable_bzlmod)
  [[ ${DEV_WERROR:-} != 1 ]] || flags+=(--define=perfscope_werror=true)
  # ~/.bazelrc is written for the user's own Bazel, and may hold flags that this one rejects.
  [[ $version == "$(bazel --version 2>/dev/null)" ]] || startup=(--nohome_rc)
  "$bazel" "${startup[@]}" "$1" "${flags[@]}" "${@:2}"
}
