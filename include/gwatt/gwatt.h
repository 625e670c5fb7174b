/* gwatt's C interface. Link with -lgwatt.
 *
 * - Types without members are opaque. Texts are UTF-8 and, unless they come with a size, end in
 * NUL.
 * - A function that can fail returns NULL and fills in its `error`, which may itself be NULL.
 * - A NULL metric or cell does nothing and reads as zero, so metrics need no error handling.
 * - Every function may be called from any thread and after fork, but not from a signal handler.
 * - The library never prints, exits or handles signals.
 */
#ifndef GWATT_GWATT_H
#define GWATT_GWATT_H

/* NOLINTBEGIN(performance-enum-size): C has no way to say it. */

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define GWATT_API __attribute__((visibility("default")))

#ifdef __cplusplus
extern "C" {
#endif

/* The library's version, such as "0.1.0". The text is never freed. */
GWATT_API const char* gwatt_version(void);

/* The first four are also the command's exit statuses. */
typedef enum gwatt_failure {
  GWATT_FAILED = 1,
  GWATT_INVALID_ARGUMENT = 2,
  GWATT_ABSENT = 3,
  GWATT_NO_PERMISSION = 4,
  GWATT_ALREADY_EXISTS = 5
} gwatt_failure;

typedef struct gwatt_error {
  gwatt_failure failure;
  char message[1020]; /* The cause and the remedy. */
} gwatt_error;

typedef struct gwatt_bytes {
  const char* data;
  size_t size;
} gwatt_bytes;

/* A text that the caller must pass to gwatt_text_free. It may hold NULs, and ends in one more. */
typedef struct gwatt_text gwatt_text;
GWATT_API const char* gwatt_text_data(const gwatt_text* text);
GWATT_API size_t gwatt_text_size(const gwatt_text* text);
GWATT_API void gwatt_text_free(gwatt_text* text);

/* ---- Snapshots ---- */

typedef struct gwatt_monitor gwatt_monitor;
typedef struct gwatt_snapshot gwatt_snapshot;
/* An object of `gwatt top --json`, with the same keys. It and its texts last as its snapshot does.
 */
typedef struct gwatt_record gwatt_record;

/* `gpus` is a list as for --gpu, or NULL for all. GWATT_DEMO and the other variables are read now.
 */
GWATT_API gwatt_monitor* gwatt_monitor_open(const char* gpus, gwatt_error* error);
GWATT_API void gwatt_monitor_close(gwatt_monitor* monitor);

/* Rates cover the time since the monitor's last snapshot. The first takes 0.1 s to measure them. */
GWATT_API gwatt_snapshot* gwatt_monitor_snapshot(gwatt_monitor* monitor, gwatt_error* error);
GWATT_API void gwatt_snapshot_free(gwatt_snapshot* snapshot);

/* It has `time`, `hostname`, `simulated` (0 or 1), and the lists `gpus` and `events`. */
GWATT_API const gwatt_record* gwatt_snapshot_record(const gwatt_snapshot* snapshot);
GWATT_API const gwatt_record* gwatt_snapshot_host(const gwatt_snapshot* snapshot);
GWATT_API const char* gwatt_snapshot_json(const gwatt_snapshot* snapshot);
/* What a user should hear, such as why there is no GPU. NULL past the last. */
GWATT_API const char* gwatt_snapshot_notice(const gwatt_snapshot* snapshot, size_t index);

/* False, and `number` untouched, unless the field has a number. */
GWATT_API bool gwatt_record_number(const gwatt_record* record, const char* field, double* number);
/* NULL unless the field has a text. The causes in `throttle` are joined by "+". */
GWATT_API const char* gwatt_record_text(const gwatt_record* record, const char* field);
/* Why a field or list is absent, such as "no_permission"; NULL if it is there. */
GWATT_API const char* gwatt_record_missing(const gwatt_record* record, const char* field);
GWATT_API size_t gwatt_record_count(const gwatt_record* record, const char* list);
/* NULL past the last. */
GWATT_API const gwatt_record* gwatt_record_item(const gwatt_record* record, const char* list,
                                                size_t index);

/* ---- What the machine offers ML: parts of `gwatt info --json` ---- */

/* An object with `ip_address` and the CPU's keys. */
GWATT_API gwatt_text* gwatt_cpu_json(gwatt_error* error);

/* An object with `available_engines`, `version_info` and `python`. `python` is as for --python, or
 * NULL for the active one. `search_path` ends in NULL, and replaces its sys.path unless it is NULL.
 * DeepSparse and ONNX Runtime are imported in children for at most `import_seconds`; 0 imports
 * none. */
GWATT_API gwatt_text* gwatt_engines_json(const char* python, const char* const* search_path,
                                         double import_seconds, gwatt_error* error);

/* ---- Energy ---- */

typedef struct gwatt_meter gwatt_meter;
typedef struct gwatt_window gwatt_window;
typedef struct gwatt_measurement gwatt_measurement;

#define GWATT_LONGEST_WINDOW_NAME 200

/* `gpus` is a list as for --gpu, which count whole. With NULL the job's own part of its GPUs
 * counts. A meter samples on its own thread while any of its windows is open. They may nest,
 * overlap and outlive it. */
GWATT_API gwatt_meter* gwatt_meter_open(const char* gpus, gwatt_error* error);
/* A line for each GPU named that CUDA_VISIBLE_DEVICES hides, with the one that is probably meant.
 */
GWATT_API const char* gwatt_meter_notices(const gwatt_meter* meter);
GWATT_API void gwatt_meter_close(gwatt_meter* meter);

/* A window with a `name` is also a section in the summary of `gwatt run`. Without a `meter` it is
 * only that, and touches no GPU. Wait for queued GPU work before you begin, and before you end. */
GWATT_API gwatt_window* gwatt_window_begin(gwatt_meter* meter, const char* name,
                                           gwatt_error* error);
/* Returns at once. Only the first call counts, and none in a forked child. */
GWATT_API void gwatt_window_end(gwatt_window* window);
/* Ends it too. */
GWATT_API void gwatt_window_free(gwatt_window* window);

/* Waits until 0.125 s after the end, for the sensors. An open window gives its figures so far. */
GWATT_API gwatt_measurement* gwatt_window_read(gwatt_window* window, gwatt_error* error);
GWATT_API void gwatt_measurement_free(gwatt_measurement* measurement);

/* It has `duration`, `energy`, `energy_error`, `attribution`, `flags` (joined by "+"), a Jetson's
 * `power_mode` when the window began, the lists `gpus`, `host` and `rails`, and the other keys of
 * the JSON. */
GWATT_API const gwatt_record* gwatt_measurement_record(const gwatt_measurement* measurement);
GWATT_API const char* gwatt_measurement_json(const gwatt_measurement* measurement);

/* ---- Leases ---- */

/* In MHz and W. What is 0 is left alone. */
typedef struct gwatt_settings {
  double gpu_clock, mem_clock, power_limit;
  double reserved[5];
} gwatt_settings;

typedef struct gwatt_lease gwatt_lease;

/* Holds the settings, which may be NULL for none yet. `gpus` is a list as for --gpu, and may be
 * NULL on a machine with one GPU. The earlier settings come back at the release, or when this
 * process ends in any way. A GPU that another lease holds is GWATT_ABSENT. A forked child has no
 * part in it. */
GWATT_API gwatt_lease* gwatt_lease_open(const char* gpus, const gwatt_settings* settings,
                                        gwatt_error* error);
/* A lease refuses, as GWATT_ABSENT, a GPU that CUDA_VISIBLE_DEVICES hides, that another user
 * computes on, or that somebody else has reserved or locked, and a higher power limit. To take it
 * anyway, open the lease without settings, call this, and then set them. */
GWATT_API void gwatt_lease_override(gwatt_lease* lease, bool overrides);
/* Holds exactly these from now on. If it returns false, it holds what it did before. */
GWATT_API bool gwatt_lease_set(gwatt_lease* lease, const gwatt_settings* settings,
                               gwatt_error* error);
/* False if a setting could not be put back. */
GWATT_API bool gwatt_lease_release(gwatt_lease* lease, gwatt_error* error);
/* Releases it too. */
GWATT_API void gwatt_lease_free(gwatt_lease* lease);
/* On its first GPU, after snapping to what that supports. */
GWATT_API gwatt_settings gwatt_lease_held(gwatt_lease* lease);
/* A line for each value that was snapped or not reached, and for each GPU that is no longer held.
 */
GWATT_API gwatt_text* gwatt_lease_notices(gwatt_lease* lease);

/* As `gwatt clocks --json` prints it. */
GWATT_API gwatt_text* gwatt_clocks_json(const char* gpus, gwatt_error* error);

/* ---- Metrics ---- */

typedef enum gwatt_metric_kind {
  GWATT_COUNTER,
  GWATT_INT_GAUGE,
  GWATT_BOOL_GAUGE,
  GWATT_GAUGE,
  GWATT_STRING_GAUGE,
  GWATT_SAMPLER
} gwatt_metric_kind;

#define GWATT_MOST_EDGES 10000

/* Members that are not needed stay zero. Everything is copied. */
typedef struct gwatt_metric_options {
  gwatt_metric_kind kind;
  const char* name;
  const char* description;
  const char* const* labels;
  size_t label_count;
  const double* edges; /* A sampler's, rising. One more bucket takes all from the last edge on. */
  size_t edge_count;
  size_t max_series; /* 0 for 10,000. Further label values share one overflow cell. */
  uint64_t reserved[4];
} gwatt_metric_options;

typedef struct gwatt_metric gwatt_metric;

/* The value for one set of labels. It stays valid for good, also after its metric is closed. */
typedef struct gwatt_cell {
  uint32_t slot; /* For <gwatt/metrics.hpp> alone. */
} gwatt_cell;

/* An equal kind, name, labels and edges give the same metric again. A different metric of that name
 * is GWATT_ALREADY_EXISTS until each opening of the first is closed, and then takes its place. */
GWATT_API gwatt_metric* gwatt_metric_open(const gwatt_metric_options* options, gwatt_error* error);
GWATT_API void gwatt_metric_close(gwatt_metric* metric);

/* There must be a value for each label. */
GWATT_API gwatt_cell* gwatt_metric_cell(gwatt_metric* metric, const char* const* values,
                                        size_t count, gwatt_error* error);
GWATT_API gwatt_cell* gwatt_metric_cell_sized(gwatt_metric* metric, const gwatt_bytes* values,
                                              size_t count, gwatt_error* error);

/* Makes a cell read as new to this program. What is exported goes on. */
GWATT_API void gwatt_cell_restart(gwatt_cell* cell);

/* A negative amount, a NaN sample and an update for another kind of cell change nothing, and are
 * counted in metrics_ignored_updates_total. */
GWATT_API void gwatt_counter_increase(gwatt_cell* cell, int64_t amount);
GWATT_API int64_t gwatt_counter_value(const gwatt_cell* cell);
GWATT_API void gwatt_int_gauge_set(gwatt_cell* cell, int64_t value);
GWATT_API int64_t gwatt_int_gauge_value(const gwatt_cell* cell);
GWATT_API void gwatt_bool_gauge_set(gwatt_cell* cell, bool value);
GWATT_API bool gwatt_bool_gauge_value(const gwatt_cell* cell);
GWATT_API void gwatt_gauge_set(gwatt_cell* cell, double value);
GWATT_API double gwatt_gauge_value(const gwatt_cell* cell);
GWATT_API void gwatt_string_gauge_set(gwatt_cell* cell, const char* value, size_t size);
GWATT_API gwatt_text* gwatt_string_gauge_value(const gwatt_cell* cell);
GWATT_API void gwatt_sampler_add(gwatt_cell* cell, double sample);

/* As TensorFlow's HistogramProto. Bucket i has the samples from bucket_limit[i - 1] up to, and
 * without, bucket_limit[i]. The last limit is DBL_MAX. Without samples, min is DBL_MAX and max is
 * -DBL_MAX. */
typedef struct gwatt_histogram {
  double min, max, num, sum, sum_squares;
  size_t bucket_count;
  const double* bucket_limit;
  const double* bucket;
} gwatt_histogram;

/* NULL unless the cell is a sampler's. */
GWATT_API gwatt_histogram* gwatt_sampler_value(const gwatt_cell* cell);
GWATT_API void gwatt_histogram_free(gwatt_histogram* histogram);

/* Writes scale, scale * growth_factor and so on, with TensorFlow's rounding. */
GWATT_API void gwatt_exponential_edges(double scale, double growth_factor, size_t count,
                                       double* edges);

/* To time something, increase a counter by gwatt_timer_elapsed(start). That is in microseconds on
 * the monotonic clock, and in a forked child leaves out the time before the fork. */
GWATT_API int64_t gwatt_timer_start(void);
GWATT_API int64_t gwatt_timer_elapsed(int64_t start);

/* This process's own metrics, as Prometheus text. */
GWATT_API gwatt_text* gwatt_metrics_text(void);
/* The same in pieces, for as long as `write` returns true. Tells whether it got them all. */
GWATT_API bool gwatt_metrics_write(bool (*write)(void* context, const char* piece, size_t size),
                                   void* context);
/* The name of this process's job; empty if it has none. */
GWATT_API gwatt_text* gwatt_metrics_job(void);
/* Why `gwatt metrics` does not see all of this process's metrics; empty if it does. */
GWATT_API gwatt_text* gwatt_metrics_sharing_problem(void);

/* For <gwatt/metrics.hpp> alone: the calling thread's pages of slots, null where it has none.
 * Programs have this layout compiled in, so it never changes. */
#define GWATT_PAGE_SLOTS 512
GWATT_API extern __thread uint64_t* const* gwatt_thread_pages;

#ifdef __cplusplus
}
#endif

/* NOLINTEND(performance-enum-size) */

#endif
