// Marks the symbols that the shared library exports. Valid as C and as C++.
#ifndef PERFSCOPE_INTERNAL_EXPORT_H_
#define PERFSCOPE_INTERNAL_EXPORT_H_

#define PERFSCOPE_API __attribute__((visibility("default")))

#endif  // PERFSCOPE_INTERNAL_EXPORT_H_
