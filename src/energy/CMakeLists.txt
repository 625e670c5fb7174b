target_sources(gwatt_core PRIVATE
  counter_trace.cpp
  estimate.cpp
  ledger.cpp
  measurement.cpp
  meter.cpp
  power_trace.cpp
  sensor.cpp
  shares.cpp
  tick_energy.cpp)
