# Runs while installing, when the prefix is settled. `gwatt` is the words that start the built command.
get_filename_component(prefix "${CMAKE_INSTALL_PREFIX}/" ABSOLUTE)
set(drafts "$ENV{DESTDIR}${prefix}/share/gwatt/drafts")

macro(install_output directory name)
  execute_process(COMMAND ${gwatt} ${ARGN} OUTPUT_FILE "${drafts}/${name}" COMMAND_ERROR_IS_FATAL ANY)
  file(INSTALL "${drafts}/${name}" DESTINATION "${prefix}/${directory}")
endmacro()

file(MAKE_DIRECTORY "${drafts}")
install_output(share/man/man1 gwatt.1 manual)
install_output(share/bash-completion/completions gwatt completions bash)
install_output(share/fish/vendor_completions.d gwatt.fish completions fish)
install_output(share/zsh/site-functions _gwatt completions zsh)

set(units gwatt.service gwatt-restore.service gwatt-history.service)
# A user's systemd searches share, also under ~/.local.
set(directories lib/systemd/system lib/systemd/system share/systemd/user)
foreach(unit directory IN ZIP_LISTS units directories)
  file(READ "${CMAKE_CURRENT_LIST_DIR}/../deploy/${unit}" text)
  string(REPLACE /usr/local/bin/ "${prefix}/bin/" text "${text}")
  file(WRITE "${drafts}/${unit}" "${text}")
  file(INSTALL "${drafts}/${unit}" DESTINATION "${prefix}/${directory}")
endforeach()
file(REMOVE_RECURSE "${drafts}")
