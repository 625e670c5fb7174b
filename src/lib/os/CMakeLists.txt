add_library(gwatt_os STATIC
  errands.cpp
  file.cpp
  helper_process.cpp
  process_stat.cpp)
target_link_libraries(gwatt_os PUBLIC gwatt_text)
