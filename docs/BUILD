filegroup(
    name = "pages",
    srcs = glob(["**"]),
    visibility = ["//tests:__subpackages__"],
)
