cc_library(
    name = "headers",
    hdrs = glob(["include/perfscope/**/*.h"]),
    strip_include_prefix = "include",
    visibility = ["//:__subpackages__"],
)
