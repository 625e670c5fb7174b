add_library(gwatt_energy STATIC
  attribution.cpp
  counter_trace.cpp
  estimate.cpp
  job_tracker.cpp
  job_use.cpp
  ledger.cpp
  measurement.cpp
  meter.cpp
  power_trace.cpp
  sensor.cpp
  shares.cpp
  split.cpp
  tick_energy.cpp)
target_link_libraries(gwatt_energy PUBLIC gwatt_monitor)
