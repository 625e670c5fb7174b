add_library(gwatt_os STATIC
  blocking_call_pool.cpp
  file.cpp
  helper_process.cpp
  process_stat.cpp)
target_link_libraries(gwatt_os PUBLIC gwatt_text)
