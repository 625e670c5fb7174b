add_executable(tick_cost tick_cost.cpp)
target_link_libraries(tick_cost PRIVATE gwatt_pipeline gwatt_table)

add_executable(replay_governor ../tests/support/replay_governor.cpp)
target_link_libraries(replay_governor PRIVATE gwatt_govern)

find_package(prometheus-cpp QUIET)
if(prometheus-cpp_FOUND)
  add_executable(metrics_cost metrics_cost.cpp)
  target_link_libraries(metrics_cost PRIVATE gwatt_library prometheus-cpp::core)
  # The peer's library needs the system's C++ runtime, and one program cannot have two.
  set_target_properties(metrics_cost PROPERTIES LINK_OPTIONS "")
endif()
