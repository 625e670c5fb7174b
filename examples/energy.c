/* The joules of one piece of work: on the GPUs, and on each of a Jetson's rails. */
#include <gwatt/gwatt.h>
#include <stdio.h>
#include <unistd.h>

static void print_energy(const char* name, const gwatt_record* sensor) {
  double joules = 0;
  double error = 0;
  if (gwatt_record_number(sensor, "energy", &joules) &&
      gwatt_record_number(sensor, "energy_error", &error)) {
    printf("%s: %.3f J +- %.3f\n", name, joules, error);
  } else {
    printf("%s: %s\n", name, gwatt_record_missing(sensor, "energy"));
  }
}

int main(void) {
  gwatt_error error;
  gwatt_meter* meter = gwatt_meter_open(NULL, &error);
  gwatt_window* window = meter ? gwatt_window_begin(meter, "infer", &error) : NULL;
  sleep(1); /* The work. Wait for the GPU before you end. */
  gwatt_window_end(window);
  gwatt_measurement* cost = window ? gwatt_window_read(window, &error) : NULL;
  if (cost == NULL) {
    puts(error.message);
    return 1;
  }

  const gwatt_record* whole = gwatt_measurement_record(cost);
  const char* mode = gwatt_record_text(whole, "power_mode"); /* NULL except on a Jetson. */
  if (mode != NULL) printf("Power mode: %s\n", mode);
  print_energy("GPUs", whole);
  for (size_t i = 0; i < gwatt_record_count(whole, "rails"); ++i) {
    const gwatt_record* rail = gwatt_record_item(whole, "rails", i);
    print_energy(gwatt_record_text(rail, "name"), rail);
  }
  gwatt_measurement_free(cost);
  gwatt_window_free(window);
  gwatt_meter_close(meter);
  return 0;
}
