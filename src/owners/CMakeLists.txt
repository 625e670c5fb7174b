target_sources(gwatt_core PRIVATE
  cgroup.cpp
  owners.cpp
  pod_names.cpp
  proc_files.cpp
  process_tree.cpp)
