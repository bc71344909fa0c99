#pragma once

#include <string>
#include <string_view>

#include "runtime/error.h"

namespace poise {

// The entry of `entries` whose `name` matches. A mistyped name is an error that lists the valid ones.
template <class Entries>
auto& find_named(Entries& entries, std::string_view name, std::string_view kind) {
  std::string valid;
  for (auto& entry : entries) {
    if (entry.name == name) return entry;
    valid.append(valid.empty() ? "" : ", ").append(entry.name);
  }
  throw InputError("unknown " + std::string(kind) + " '" + std::string(name) + "'; " +
                   (valid.empty() ? "there are none" : "choose from " + valid));
}

}  // namespace poise
