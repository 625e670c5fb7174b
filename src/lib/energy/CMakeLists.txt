add_library(gwatt_energy STATIC
  attribution.cpp
  counter_trace.cpp
  estimator.cpp
  job_tracker.cpp
  job_usage.cpp
  measurement.cpp
  meter.cpp
  power_split.cpp
  power_trace.cpp
  sensor.cpp
  sensor_history.cpp
  shares.cpp
  tick_energy.cpp)
target_link_libraries(gwatt_energy PUBLIC gwatt_monitor)
