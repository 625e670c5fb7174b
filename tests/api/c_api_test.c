/* The C interface, used from C. */
#define _POSIX_C_SOURCE 200809L
#include <float.h>
#include <gwatt/gwatt.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int failures;

static void check(bool holds, const char* what, int line) {
  if (!holds) fprintf(stderr, "line %d: %s\n", line, what);
  failures += !holds;
}
#define CHECK(condition) check(condition, #condition, __LINE__)

static bool same(const char* text, const char* expected) {
  return text != NULL && strcmp(text, expected) == 0;
}

static bool has(gwatt_text* text, const char* part) {
  const bool found = strstr(gwatt_text_data(text), part) != NULL;
  gwatt_text_free(text);
  return found;
}

static gwatt_cell* only_cell(gwatt_metric_kind kind, const char* name) {
  const gwatt_metric_options options = {.kind = kind, .name = name};
  gwatt_metric* metric = gwatt_metric_open(&options, NULL);
  gwatt_cell* cell = gwatt_metric_cell(metric, NULL, 0, NULL);
  gwatt_metric_close(metric);
  return cell;
}

static void test_counter(void) {
  const char* labels[] = {"phase", "rank"};
  const char* values[] = {"warmup", "0"};
  const gwatt_bytes sized[] = {{"warmup!", 6}, {"0", 1}};
  gwatt_metric_options options = {.name = "/train/steps", .labels = labels, .label_count = 2};
  gwatt_error error;
  gwatt_metric* steps = gwatt_metric_open(&options, &error);
  gwatt_cell* cell = gwatt_metric_cell(steps, values, 2, &error);
  gwatt_counter_increase(cell, 5);
  gwatt_counter_increase(gwatt_metric_cell_sized(steps, sized, 2, &error), 1);
  gwatt_counter_increase(cell, -2);
  gwatt_gauge_set(cell, 1);
  CHECK(gwatt_counter_value(cell) == 6);
  CHECK(has(gwatt_metrics_text(), "train_steps_total{phase=\"warmup\",rank=\"0\"} 6\n"));
  CHECK(has(gwatt_metrics_text(), "metrics_ignored_updates_total{metric=\"/train/steps\"} 2\n"));

  CHECK(gwatt_metric_cell(steps, values, 1, &error) == NULL);
  CHECK(error.failure == GWATT_INVALID_ARGUMENT && strstr(error.message, "2 label values, not 1"));
  options.label_count = 1;
  CHECK(gwatt_metric_open(&options, &error) == NULL && error.failure == GWATT_ALREADY_EXISTS);
  gwatt_cell_restart(cell);
  CHECK(gwatt_counter_value(cell) == 0);
  gwatt_metric_close(steps);
  CHECK(gwatt_metric_open(&options, &error) != NULL);
}

static void test_gauges(void) {
  gwatt_cell* whole = only_cell(GWATT_INT_GAUGE, "whole");
  gwatt_cell* truth = only_cell(GWATT_BOOL_GAUGE, "truth");
  gwatt_cell* real = only_cell(GWATT_GAUGE, "real");
  gwatt_cell* words = only_cell(GWATT_STRING_GAUGE, "words");
  gwatt_int_gauge_set(whole, INT64_MIN);
  gwatt_bool_gauge_set(truth, true);
  gwatt_gauge_set(real, 0.1);
  gwatt_string_gauge_set(words, "a\0b", 3);
  CHECK(gwatt_int_gauge_value(whole) == INT64_MIN);
  CHECK(gwatt_bool_gauge_value(truth));
  CHECK(gwatt_gauge_value(real) == 0.1);
  gwatt_text* text = gwatt_string_gauge_value(words);
  CHECK(gwatt_text_size(text) == 3 && memcmp(gwatt_text_data(text), "a\0b", 4) == 0);
  gwatt_text_free(text);
  CHECK(has(gwatt_metrics_text(), "whole -9223372036854775808\n"));
  CHECK(has(gwatt_metrics_job(), "c_api_test-"));
}

static void test_sampler(void) {
  double edges[3];
  gwatt_exponential_edges(1, 2, 3, edges);
  gwatt_metric_options options = {
      .kind = GWATT_SAMPLER, .name = "size", .edges = edges, .edge_count = 3};
  gwatt_cell* cell = gwatt_metric_cell(gwatt_metric_open(&options, NULL), NULL, 0, NULL);
  const double samples[] = {-1, 1, 2, 3, 4, NAN};
  for (size_t i = 0; i < 6; ++i) gwatt_sampler_add(cell, samples[i]);
  gwatt_histogram* value = gwatt_sampler_value(cell);
  CHECK(value->min == -1 && value->max == 4 && value->num == 5 && value->sum_squares == 31);
  CHECK(value->bucket_count == 4 && value->bucket_limit[3] == DBL_MAX && value->bucket[2] == 2);
  gwatt_histogram_free(value);

  gwatt_error error;
  edges[1] = 1;
  CHECK(gwatt_metric_open(&options, &error) == NULL && strstr(error.message, "above the one"));
  options.kind = (gwatt_metric_kind)256;
  CHECK(gwatt_metric_open(&options, &error) == NULL && strstr(error.message, "kind"));
}

static void test_null(void) {
  gwatt_error error;
  CHECK(gwatt_metric_open(NULL, NULL) == NULL && only_cell(GWATT_COUNTER, NULL) == NULL);
  gwatt_counter_increase(NULL, 1);
  gwatt_sampler_add(NULL, 1);
  gwatt_string_gauge_set(NULL, NULL, 0);
  CHECK(gwatt_counter_value(NULL) == 0 && gwatt_sampler_value(NULL) == NULL);
  CHECK(gwatt_monitor_snapshot(NULL, &error) == NULL && error.failure == GWATT_INVALID_ARGUMENT);
  CHECK(gwatt_record_count(gwatt_snapshot_record(NULL), "gpus") == 0);
}

static void test_snapshot(void) {
  gwatt_error error;
  setenv("GWATT_DEMO", "1", 1);
  gwatt_monitor* monitor = gwatt_monitor_open("0,4", &error);
  gwatt_snapshot* snapshot = gwatt_monitor_snapshot(monitor, &error);
  gwatt_monitor_close(monitor);
  const gwatt_record* machine = gwatt_snapshot_record(snapshot);
  const gwatt_record* gpu = gwatt_record_item(machine, "gpus", 1);
  double number = -1;
  CHECK(gwatt_record_count(machine, "gpus") == 2 && !gwatt_record_item(machine, "gpus", 2));
  CHECK(!gwatt_record_number(gpu, "fan_speed", &number) && number == -1);
  CHECK(same(gwatt_record_missing(gpu, "fan_speed"), "unsupported"));
  CHECK(gwatt_record_number(gpu, "gpu", &number) && number == 4);
  CHECK(gwatt_record_missing(gpu, "gpu") == NULL && gwatt_record_text(gpu, "gpu") == NULL);
  CHECK(same(gwatt_record_text(gwatt_record_item(gpu, "processes", 0), "user"), "serving"));
  CHECK(gwatt_record_number(gwatt_snapshot_host(snapshot), "ram_total", &number) && number > 0);
  CHECK(strstr(gwatt_snapshot_json(snapshot), "\"simulated\": true") != NULL);
  gwatt_snapshot_free(snapshot);

  monitor = gwatt_monitor_open("99", &error);
  CHECK(gwatt_monitor_snapshot(monitor, &error) == NULL && error.failure == GWATT_ABSENT);
  gwatt_monitor_close(monitor);
}

static void test_energy(void) {
  gwatt_error error;
  setenv("GWATT_SIM", "gpus=2,denied=1", 1);
  gwatt_meter* meter = gwatt_meter_open("0,1", &error);
  gwatt_window* window = gwatt_window_begin(meter, "work", &error);
  gwatt_meter_close(meter);
  gwatt_window_end(window);
  gwatt_measurement* measurement = gwatt_window_read(window, &error);
  gwatt_window_free(window);
  const gwatt_record* record = gwatt_measurement_record(measurement);
  const gwatt_record* gpu = gwatt_record_item(record, "gpus", 0);
  double number = 0;
  CHECK(gwatt_record_number(gpu, "mean_power", &number) && number > 70 && number < 710);
  CHECK(same(gwatt_record_missing(record, "energy"), "no_permission"));
  CHECK(strstr(gwatt_record_text(record, "flags"), "too_short") != NULL);
  CHECK(strstr(gwatt_measurement_json(measurement), "\"energy\": null") != NULL);
  gwatt_measurement_free(measurement);

  window = gwatt_window_begin(NULL, "section", &error);
  CHECK(window != NULL && gwatt_window_read(window, &error) == NULL);
  gwatt_window_free(window);
  CHECK(gwatt_window_begin(NULL, NULL, &error) == NULL && error.failure == GWATT_INVALID_ARGUMENT);
  CHECK(gwatt_meter_open("9", &error) == NULL && error.failure == GWATT_ABSENT);
}

int main(void) {
  test_counter();
  test_gauges();
  test_sampler();
  test_null();
  test_snapshot();
  test_energy();
  return failures > 0;
}
