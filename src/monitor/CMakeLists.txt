target_sources(gwatt_core PRIVATE
  cuda_order.cpp
  demo_job.cpp
  file_selection.cpp
  hidden_gpus.cpp
  monitor.cpp
  selection.cpp
  settings.cpp)
