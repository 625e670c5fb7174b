# What `cmake --install` puts under a prefix. Nothing but the systemd units names that prefix, so an
# installation can be moved. python/CMakeLists.txt has the wheel's rules.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)
set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME system)

# src/lib/monitor/settings.cpp looks for them in these places.
function(gwatt_install_helpers bin lib)
  install(TARGETS gwatt-probe gwatt-guard DESTINATION ${bin})
  install(TARGETS gwatt_simulator DESTINATION ${lib}/gwatt)
  install(TARGETS gwatt_simulator_535 DESTINATION ${lib}/gwatt/535)
  install(TARGETS gwatt_simulator_replay DESTINATION ${lib}/gwatt/replay)
  if(GWATT_WITH_COMMAND)
    install(TARGETS gwatt-nvtx DESTINATION ${lib}/gwatt)
    install(DIRECTORY ${PROJECT_SOURCE_DIR}/src/hooks/python DESTINATION ${lib}/gwatt PATTERN __pycache__ EXCLUDE)
  endif()
endfunction()

# The licences of the libraries whose code ends up in the command, as Debian's packages have them.
# Those of Boost and of g++'s runtime ask for no notice in binaries.
function(gwatt_install_notices directory)
  set(packages libcli11-dev rapidjson-dev)
  if(GWATT_SELF_CONTAINED)
    list(APPEND packages libncurses-dev libpugixml-dev libyaml-dev libzstd-dev zlib1g-dev)
  endif()
  foreach(package ${packages})
    find_file(GWATT_NOTICE_${package} copyright PATHS /usr/share/doc/${package} NO_DEFAULT_PATH)
    string(REGEX REPLACE "^lib|(1g)?-dev$" "" name ${package})
    if(GWATT_WITH_COMMAND AND GWATT_NOTICE_${package})
      install(FILES ${GWATT_NOTICE_${package}} DESTINATION ${directory} RENAME ${name}.txt)
    endif()
  endforeach()
endfunction()

if(NOT GWATT_WITH_COMMAND)
  return()
endif()

file(RELATIVE_PATH libdir ${CMAKE_INSTALL_PREFIX} ${CMAKE_INSTALL_FULL_LIBDIR})
if(NOT libdir MATCHES "^(lib[^/]*|lib/[^/]+-linux-gnu)$")
  message(FATAL_ERROR "In ${CMAKE_INSTALL_FULL_LIBDIR} libgwatt would not find its helpers. "
    "Set CMAKE_INSTALL_LIBDIR to lib, lib64 or lib/ARCHITECTURE-linux-gnu.")
endif()

install(TARGETS gwatt DESTINATION bin)
gwatt_install_helpers(bin lib)

set_target_properties(gwatt_library PROPERTIES EXPORT_NAME gwatt)
target_compile_features(gwatt_library INTERFACE cxx_std_17)
install(TARGETS gwatt_library EXPORT gwatt LIBRARY DESTINATION ${libdir} INCLUDES DESTINATION include)
install(DIRECTORY include/gwatt DESTINATION include)
install(EXPORT gwatt NAMESPACE gwatt:: FILE gwattConfig.cmake DESTINATION ${libdir}/cmake/gwatt)
write_basic_package_version_file(packaging/gwattConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/packaging/gwattConfigVersion.cmake DESTINATION ${libdir}/cmake/gwatt)
string(REGEX REPLACE "[^/]+" ".." up_to_prefix ${libdir}/pkgconfig)
configure_file(packaging/gwatt.pc.in packaging/gwatt.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/packaging/gwatt.pc DESTINATION ${libdir}/pkgconfig)

install(FILES README.md CHANGELOG.md LICENSE DESTINATION share/doc/gwatt)
install(DIRECTORY docs DESTINATION share/doc/gwatt)
gwatt_install_notices(share/doc/gwatt/licenses)
install(FILES deploy/alerts.yml deploy/dashboard.json deploy/program-metrics.conf deploy/web.yml deploy/prometheus.yml
  DESTINATION share/gwatt)
install(PROGRAMS deploy/slurm-health-check DESTINATION share/gwatt)
install(FILES deploy/gwatt-restore.timer DESTINATION lib/systemd/system)

install(CODE "set(gwatt \"${CMAKE_CROSSCOMPILING_EMULATOR};$<TARGET_FILE:gwatt>\")")
install(SCRIPT packaging/generate.cmake)
