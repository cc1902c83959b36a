package(default_visibility = ["//tests:__subpackages__"])

exports_files(["pytest.sh"])

filegroup(
    name = "python",
    srcs = glob(["*.py"]),
)
