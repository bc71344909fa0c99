#pragma once

#include <stdexcept>

namespace poise {

// A failure that the caller could not have prevented. The message is one line.
struct Error : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// Wrong usage or bad input. The message names the cause and the way out.
struct InputError : Error {
  using Error::Error;
};

}  // namespace poise
