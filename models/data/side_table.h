#pragma once

#include <functional>

#include "models/data/layout.h"

namespace poise {

// Reads a table other than the check-ins: `recognise` is given its start, and `take` each row of data. An InputError
// from either gains the file's name and line. Returns the layout.
Layout read_side_table(const std::string& path, const std::string& encoding,
                       const std::function<Layout(std::string_view text)>& recognise,
                       const std::function<void(const Layout&, const Fields&)>& take);

}  // namespace poise
