# shellcheck shell=bash
# The Debian packages behind each ./dev command, and their installation. No name carries a release's
# version: apt finds the package that provides it.

packages_for() {
  case $1 in
    demo) echo g++ libfmt-dev libtbb-dev ;;
    build) echo bazel-bootstrap "$(packages_for demo)" ;;
    cmake) echo cmake ninja-build ;;
    bench) echo libbenchmark-dev ;;
    test) echo libgtest-dev libgmock-dev python3-pytest clang libpfm4 jq cmake ninja-build pkg-config ;;
    guest)
      echo cmake ninja-build libfmt-dev googletest cpio qemu-system-arm g++-aarch64-linux-gnu \
        debian-installer-netboot-arm64
      ;;
    command) echo libcli11-dev zlib1g-dev ;;
    export) echo libspdlog-dev libcpp-httplib-dev golang-go locales python3-pyte ;;
    browser) echo chromium chromium-sandbox chromium-driver python3-selenium ;;
    node) echo nodejs npm ;;
    samples) echo libsqlite3-dev libasio-dev libboost-context-dev ;;
    consumers) echo ccache git dpkg-dev file ;;
    papi) echo libpapi-dev ;;
    fuzz) echo clang libclang-rt-dev libfmt-dev cmake ninja-build ;;
    observe) echo libjemalloc2 libtcmalloc-minimal4 binutils libdw1 linux-perf xz-utils sqlite3 util-linux mount ;;
    lint) echo clang clang-format clang-tidy shellcheck flake8 mypy git ;;
  esac
}

# Tells whether dpkg has the package, or one that provides it.
is_installed() {
  dpkg-query --show --showformat='${db:Status-Status} ${Package}, ${Provides}\n' 2>/dev/null |
    sed -n 's/^installed //p' | tr -s ', ' '\n' | grep -xF -- "$1" >/dev/null
}

# Tells whether apt could install the package without removing another.
is_offered() { apt-get install --print-uris -y --no-remove --no-install-recommends "$1" &>/dev/null; }

can_install() {
  [[ -z ${DEV_SKIP_INSTALL:-} ]] && has_command apt-get && { ((EUID == 0)) || has_command sudo; }
}

will_install() { can_install && is_offered "$1"; }

# Prints the groups' packages that are lacking. Only where apt has none does an equivalent count.
missing_packages() {
  local group package
  for package in $(for group in "$@"; do packages_for "$group"; done | tr ' ' '\n' | sort -u); do
    is_installed "$package" && continue
    has_equivalent "$package" && ! will_install "$package" && continue
    echo "$package"
  done
}

install_packages() {
  local package offered=() apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq)
  ((EUID == 0)) || apt=(sudo "${apt[@]}")
  "${apt[@]}" update || say "apt-get update failed; going on with the lists that apt has"
  for package in $(missing_packages "$@"); do
    if is_offered "$package"; then offered+=("$package"); fi
  done
  ((${#offered[@]})) || return 0
  say "installing ${offered[*]}"
  "${apt[@]}" install -y --no-remove --no-install-recommends "${offered[@]}" >/dev/null
}

# need GROUP...: installs what apt can supply, and names whatever is still missing.
need() {
  local missing
  missing=$(missing_packages "$@")
  if [[ $missing ]] && can_install; then
    install_packages "$@"
    missing=$(missing_packages "$@")
  fi
  [[ $missing ]] || return 0
  say "these Debian packages, or their equivalents, are missing: ${missing//$'\n'/ }"
  [[ $missing != *bazel* ]] || say "any Bazel from 4 to 7 on the PATH will do"
  [[ ${DEV_SKIP_INSTALL:-} ]] || die "install them, or go on without them with DEV_SKIP_INSTALL=1"
}

# Unpacks Prometheus into the cache for the tests. Installing it would start a service.
# promtool has a package of its own only from Debian 13 on.
need_prometheus() {
  local tool folder=$DEV_CACHE/prometheus
  for tool in prometheus promtool; do
    [[ -x $folder/usr/bin/$tool ]] || has_command $tool && continue
    has_command apt-get || die "the tests need prometheus and promtool on the PATH"
    say "unpacking $tool into $folder"
    mkdir -p "$folder"
    (cd "$folder" && apt-get download -qq $tool && dpkg -x "$tool"_*.deb . && rm ./*.deb) ||
      die "cannot fetch $tool; run apt-get update, or put it on the PATH"
  done
}

# Unpacks speedscope, which reads the trace format in the tests. Its page needs no other package.
need_speedscope() {
  local folder=$DEV_CACHE/speedscope
  [[ -f $folder/package/dist/release/index.html ]] && return 0
  has_command npm || need node
  say "unpacking speedscope into $folder"
  mkdir -p "$folder"
  (cd "$folder" && npm pack --silent speedscope@1.25.0 >/dev/null && tar xzf ./*.tgz && rm ./*.tgz) ||
    die "cannot fetch speedscope with npm"
}

# need_from_conda NAME[=VERSION]...: puts each conda-forge package in $DEV_CACHE/conda/NAME.
need_from_conda() {
  local spec name prefix
  for spec in "$@"; do
    name=${spec%=*}
    prefix=$DEV_CACHE/conda/$name
    compgen -G "$prefix/conda-meta/$name-*.json" >/dev/null ||
      micromamba create -q -y -p "$prefix" -c conda-forge --override-channels "$spec"
    say "using $(basename "$prefix/conda-meta/$name"-[0-9]*.json .json) from conda-forge"
  done
}

# Puts the npm packages that .dev/scripts/package-lock.json pins in $DEV_CACHE/scripts.
need_script_checkers() {
  local folder=$DEV_CACHE/scripts
  has_command npm || need node
  mkdir -p "$folder"
  cp .dev/scripts/{package.json,package-lock.json,eslint.config.js} "$folder"
  cmp -s "$folder/package-lock.json" "$folder/installed.json" && return 0
  say "installing Prettier, ESLint and TypeScript into $folder"
  (cd "$folder" && npm ci --silent --ignore-scripts --no-audit --no-fund) ||
    die "npm cannot install them; see what \`npm ci\` says in $folder"
  cp "$folder/package-lock.json" "$folder/installed.json"
}
