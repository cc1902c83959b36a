/* perfscope for C11. Scopes from C and from C++ nest in one tree, and share the settings.
 *
 *   void parse(const char* text, size_t size) {
 *     PERF_SCOPE("parse");  // To the end of the block, however it is left.
 *     PERF_BYTES(size);
 *     ...
 *   }
 *
 * The rules for threads, signals and errno are those of <perfscope/scope.h>, and PERFSCOPE_DISABLE
 * and PERFSCOPE_NO_SHORT_MACROS work alike. In C++ this header gives that one's macros.
 */
#ifndef PERFSCOPE_PERFSCOPE_C_H_
#define PERFSCOPE_PERFSCOPE_C_H_

#include <perfscope/internal/export.h>
#include <perfscope/internal/short_macros.h>
#include <perfscope/internal/token.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
#include <perfscope/scope.h>
extern "C" {
#endif

/* An open scope. Treat it as opaque; it may be copied, but only one copy may be ended. */
typedef struct perfscope_token perfscope_scope;

/* Begins a region that is not a block. The name is copied. */
PERFSCOPE_API perfscope_scope perfscope_begin(const char* name);

/* Ends it, on the same thread. A second call does nothing. */
PERFSCOPE_API void perfscope_end(perfscope_scope* scope);

/* These are the functions of the same names in C++. `name` may be null. */
PERFSCOPE_API void perfscope_add_bytes(uint64_t bytes);
PERFSCOPE_API void perfscope_add_items(uint64_t items);
PERFSCOPE_API void perfscope_register_thread(const char* name);
PERFSCOPE_API void perfscope_set_enabled(bool enabled);

/* These give 0, or -1 if a sink failed or was late. The cause is on stderr. */
PERFSCOPE_API int perfscope_flush(void);
PERFSCOPE_API int perfscope_shutdown(void);

/* As in <perfscope/control.h>. They give 0, or -1 if a thread has not ended, or could not start. */
PERFSCOPE_API int perfscope_pause_threads(void);
PERFSCOPE_API int perfscope_resume_threads(void);

/* Spans and tasks, as in <perfscope/span.h>. A context of all zeros is outside every scope. A span
 * may be copied, but only one copy may be used from then on. A task ends on its thread. */
typedef struct perfscope_context perfscope_context;
typedef struct perfscope_span {
  perfscope_context context; /* For its tasks and its child spans. */
  perfscope_context internal;
} perfscope_span;

#ifndef PERFSCOPE_DISABLE
PERFSCOPE_API perfscope_context perfscope_current(void);
PERFSCOPE_API void perfscope_span_begin(perfscope_span* span, const char* name,
                                        perfscope_context parent);
PERFSCOPE_API void perfscope_span_tag(perfscope_span* span, const char* key, const char* text);
PERFSCOPE_API void perfscope_span_tag_int(perfscope_span* span, const char* key, int64_t number);
PERFSCOPE_API void perfscope_span_end(perfscope_span* span);
PERFSCOPE_API void perfscope_task_begin(perfscope_scope* task, perfscope_context context);
PERFSCOPE_API void perfscope_task_end(perfscope_scope* task);
PERFSCOPE_API void perfscope_record(const char* name, int64_t ns, perfscope_context parent);
#else
static inline perfscope_context perfscope_current(void) {
  const perfscope_context none = {0, 0, NULL};
  return none;
}
#define perfscope_span_begin(span, name, parent) \
  ((void)sizeof(&*(name)), (void)((span)->context = (parent)))
#define perfscope_span_tag(span, key, text) \
  ((void)(span), (void)sizeof(&*(key)), (void)sizeof(&*(text)))
#define perfscope_span_tag_int(span, key, number) \
  ((void)(span), (void)sizeof(&*(key)), (void)sizeof(number))
#define perfscope_span_end(span) ((void)(span))
#define perfscope_task_begin(task, context) ((void)(task), (void)sizeof(context))
#define perfscope_task_end(task) ((void)(task))
#define perfscope_record(name, ns, parent) \
  ((void)sizeof(&*(name)), (void)sizeof(ns), (void)sizeof(parent))
#endif

/* For the macros. `site` is null for a name that varies. */
PERFSCOPE_API void perfscope_internal_count(struct perfscope_count_site* site, const char* name,
                                            uint64_t amount);
PERFSCOPE_API void perfscope_internal_tag(const char* key, const char* text);
PERFSCOPE_API void perfscope_internal_tag_signed(const char* key, int64_t number);
PERFSCOPE_API void perfscope_internal_tag_unsigned(const char* key, uint64_t number);
PERFSCOPE_API perfscope_scope* perfscope_internal_enter(perfscope_scope* scope,
                                                        struct perfscope_site* site,
                                                        const char* name, void* const* frame);

#ifdef __cplusplus
}
#else

#ifndef PERFSCOPE_DISABLE

__attribute__((always_inline)) static inline perfscope_scope* perfscope_internal_open(
    perfscope_scope* scope, struct perfscope_site* site, const char* name, void* const* frame) {
  if (!site || __atomic_load_n(&site->numbers, __ATOMIC_RELAXED) != PERFSCOPE_INTERNAL_STOPPED) {
    return perfscope_internal_enter(scope, site, name, frame);
  }
  scope->node = 0;
  return scope;
}

__attribute__((always_inline)) static inline void perfscope_internal_close(perfscope_scope* scope) {
  if (scope->node != 0) perfscope_end(scope);
}

#define PERFSCOPE_INTERNAL_DECLARE(variable, site, name)                           \
  perfscope_scope variable __attribute__((cleanup(perfscope_internal_close))),     \
      *const PERFSCOPE_INTERNAL_JOIN(variable, _entered) __attribute__((unused)) = \
          perfscope_internal_open(&(variable), site, name, PERFSCOPE_INTERNAL_FRAME())

#define PERFSCOPE_INTERNAL_SITE(kind)                                                             \
  __extension__({                                                                                 \
    static struct perfscope_site perfscope_call_site = {0, {__FILE__, __func__, __LINE__, kind}}; \
    &perfscope_call_site;                                                                         \
  })

#define PERFSCOPE_INTERNAL_SCOPE(name, kind) \
  PERFSCOPE_INTERNAL_DECLARE(PERFSCOPE_INTERNAL_VARIABLE, PERFSCOPE_INTERNAL_SITE(kind), name)

#define PERFSCOPE_SCOPE(name) PERFSCOPE_INTERNAL_SCOPE("" name, PERFSCOPE_INTERNAL_PLAIN)
#define PERFSCOPE_SCOPE_HOT(name) PERFSCOPE_INTERNAL_SCOPE("" name, PERFSCOPE_INTERNAL_HOT)
#define PERFSCOPE_FUNCTION() PERFSCOPE_INTERNAL_SCOPE(__func__, PERFSCOPE_INTERNAL_PLAIN)
#define PERFSCOPE_SCOPE_DYNAMIC(name) \
  PERFSCOPE_INTERNAL_DECLARE(PERFSCOPE_INTERNAL_VARIABLE, 0, name)
#define PERFSCOPE_BYTES(n) perfscope_add_bytes((uint64_t)(n))
#define PERFSCOPE_ITEMS(n) perfscope_add_items((uint64_t)(n))
#define PERFSCOPE_COUNT(name, n)                                                \
  __extension__({                                                               \
    static struct perfscope_count_site perfscope_counting_site;                 \
    perfscope_internal_count(&perfscope_counting_site, "" name, (uint64_t)(n)); \
  })
/* clang-format off */
#define PERFSCOPE_TAG(key, value)                                   \
  _Generic((value), char*: perfscope_internal_tag,                  \
                    const char*: perfscope_internal_tag,            \
                    unsigned long: perfscope_internal_tag_unsigned, \
                    unsigned long long: perfscope_internal_tag_unsigned, \
                    default: perfscope_internal_tag_signed)(key, value)
/* clang-format on */

#else

#define PERFSCOPE_SCOPE(name) ((void)sizeof(name))
#define PERFSCOPE_SCOPE_HOT(name) ((void)sizeof(name))
#define PERFSCOPE_FUNCTION() ((void)0)
#define PERFSCOPE_SCOPE_DYNAMIC(name) ((void)sizeof(&*(name)))
#define PERFSCOPE_BYTES(n) ((void)sizeof((uint64_t)(n)))
#define PERFSCOPE_ITEMS(n) ((void)sizeof((uint64_t)(n)))
#define PERFSCOPE_COUNT(name, n) ((void)sizeof("" name), (void)sizeof((uint64_t)(n)))
#define PERFSCOPE_TAG(key, value) ((void)sizeof(&*(key)), (void)_Generic((value), default : 0))

#endif /* PERFSCOPE_DISABLE */

#endif /* __cplusplus */

#endif /* PERFSCOPE_PERFSCOPE_C_H_ */
