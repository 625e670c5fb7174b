// Loads a library at run time, for what only one command needs and would slow the start of all.
#pragma once

#include <dlfcn.h>

#include <initializer_list>
#include <string>

#include "lib/model/error.hpp"

namespace gwatt::os {

/// Stays loaded until the process ends.
class SharedLibrary {
 public:
  /// Converts to a pointer to any function. Throws Error if the library lacks it.
  struct Symbol {
    const SharedLibrary* library;
    const char* name;

    template <class Function>
    operator Function*() const {
      if (void* const found = dlsym(library->handle_, name))
        return reinterpret_cast<Function*>(found);
      throw Error(Failure::failed, library->remedy_ + " (this one lacks " + name + ")");
    }
  };

  /// Takes the first of the files that loads. Throws Error with `remedy` if none does.
  SharedLibrary(std::initializer_list<const char*> files, std::string remedy)
      : remedy_(std::move(remedy)) {
    for (const char* const file : files) {
      if (handle_ == nullptr) handle_ = dlopen(file, RTLD_NOW | RTLD_LOCAL);
    }
    if (handle_ == nullptr) throw Error(Failure::failed, remedy_);
  }

  [[nodiscard]] Symbol operator[](const char* name) const { return {this, name}; }

 private:
  void* handle_ = nullptr;
  std::string remedy_;
};

}  // namespace gwatt::os
