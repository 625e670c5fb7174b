# It is no archive, because the linker is told to export nothing from those.
add_library(gwatt_metrics OBJECT
  allowance.cpp
  carry.cpp
  counter_watch.cpp
  definition.cpp
  edge_search.cpp
  exposition.cpp
  format.cpp
  job_directory.cpp
  job_sum.cpp
  job_watch.cpp
  jobs.cpp
  jobs_text.cpp
  lanes.cpp
  launch.cpp
  membership.cpp
  own_text.cpp
  pages.cpp
  registry.cpp
  seat_reader.cpp
  seat_writer.cpp
  sections.cpp
  series_index.cpp
  sharing.cpp
  table.cpp
  updates.cpp)
target_link_libraries(gwatt_metrics PUBLIC gwatt_os)
