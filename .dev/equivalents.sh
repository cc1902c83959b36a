# shellcheck shell=bash
# How to tell that what a Debian package holds is here, wherever it came from.

has_command() { command -v "$1" >/dev/null; }
has_header() { "${CXX:-c++}" -std=c++17 -E -x c++ - <<<"#include <$1>" &>/dev/null; }
has_library() { PATH=$PATH:/sbin ldconfig -p 2>/dev/null | grep -F "$1.so" >/dev/null; }

has_equivalent() {
  case $1 in
    bazel-bootstrap) find_bazel >/dev/null ;;
    binutils) has_command readelf ;;
    chromium-driver) has_command chromedriver ;;
    chromium-sandbox) has_command chromium ;;
    debian-installer-netboot-arm64) [[ -f ${GUEST_KERNEL:-} ]] ;;
    g++) has_command "${CXX:-c++}" ;;
    g++-aarch64-linux-gnu) has_command aarch64-linux-gnu-g++ ;;
    golang-go) has_command go ;;
    googletest) [[ -d /usr/src/googletest ]] ;;
    libboost-context-dev) has_header boost/context/fiber.hpp ;;
    libasio-dev) has_header asio/version.hpp ;;
    libbenchmark-dev) has_header benchmark/benchmark.h ;;
    libcli11-dev) has_header CLI/CLI.hpp ;;
    libcpp-httplib-dev) has_library libcpp-httplib ;;
    libfmt-dev) has_header fmt/core.h ;;
    libgmock-dev) has_header gmock/gmock.h ;;
    libgtest-dev) has_header gtest/gtest.h ;;
    libpapi-dev) has_header papi.h ;;
    libspdlog-dev) has_header spdlog/spdlog.h ;;
    libsqlite3-dev) has_header sqlite3.h ;;
    libtbb-dev) has_header oneapi/tbb/version.h ;;
    libtcmalloc-minimal4) has_library libtcmalloc_minimal ;;
    lib*[0-9]) has_library "${1%[0-9]}" ;;
    linux-perf) has_command perf ;;
    locales) [[ -d /usr/share/i18n/locales ]] ;;
    ninja-build) has_command ninja ;;
    nodejs) has_command node ;;
    python3-*) /usr/bin/python3 -c "import ${1#python3-}" 2>/dev/null ;;
    qemu-system-arm) has_command qemu-system-aarch64 ;;
    util-linux) has_command unshare ;;
    xz-utils) has_command xz ;;
    zlib1g-dev) has_header zlib.h ;;
    *) has_command "$1" ;;
  esac
}
