add_library(gwatt_owners STATIC
  cgroup.cpp
  job_processes.cpp
  owners.cpp
  pod_names.cpp
  proc_files.cpp
  process_tree.cpp)
target_link_libraries(gwatt_owners PUBLIC gwatt_sources)
