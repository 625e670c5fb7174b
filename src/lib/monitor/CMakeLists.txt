add_library(gwatt_monitor STATIC
  cuda_order.cpp
  demo_job.cpp
  file_selection.cpp
  hidden_gpus.cpp
  monitor.cpp
  selection.cpp
  settings.cpp)
target_link_libraries(gwatt_monitor PUBLIC gwatt_owners)
