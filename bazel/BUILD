# Warnings stop this project's own builds, never a user's.
config_setting(
    name = "werror",
    define_values = {"perfscope_werror": "true"},
    visibility = ["//visibility:public"],
)
