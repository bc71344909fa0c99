#include "models/data/side_table.h"

#include <fmt/format.h>

#include "models/data/text_file.h"
#include "runtime/error.h"

namespace poise {

Layout read_side_table(const std::string& path, const std::string& encoding,
                       const std::function<Layout(std::string_view text)>& recognise,
                       const std::function<void(const Layout&, const Fields&)>& take) {
  const std::string text = TextFile(path, encoding).read_all();
  std::string where = path;
  try {
    Layout layout = recognise(text);
    RecordSplitter splitter(std::string_view(text).substr(layout.data_start), layout.dialect);
    try {
      while (splitter.next()) {
        if (layout.is_data(splitter.fields())) take(layout, splitter.fields());
      }
    } catch (const InputError&) {
      where += fmt::format(", line {}", layout.data_line + splitter.line() + 1);
      throw;
    }
    return layout;
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}: {}", where, error.what()));
  }
}

}  // namespace poise
