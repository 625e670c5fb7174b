target_sources(gwatt_base PRIVATE
  errands.cpp
  file.cpp
  helper_process.cpp
  process_stat.cpp)
