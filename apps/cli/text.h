// Putting users' text into terminals, CSV and JSON so that it stays text.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include <optional>
#include <ostream>
#include <string>
#include <vector>

#include "runtime/output_file.h"

namespace poise {

using Json = nlohmann::ordered_json;

// With control characters spelled out, so that it is one line and cannot steer a terminal.
std::string printable(std::string_view text);

// Quoted where need be. What a spreadsheet would run as a formula gets a leading apostrophe.
std::string csv_cell(std::string_view text);

std::string degrees(double value);  // blank if unknown
std::string json_text(const Json& json);

// Aligned columns. `alignment` has an l or an r for each.
std::string table_text(const std::vector<std::vector<std::string>>& rows, std::string_view alignment);

std::string markdown_table(const std::vector<std::vector<std::string>>& rows);
std::string csv_row(const std::vector<std::string>& cells);
// The parts that are not blank, trimmed.
std::vector<std::string> split_at(std::string_view text, char separator);

// Standard output, or a file that is written whole or not at all.
class Output {
 public:
  Output(std::ostream& standard, const std::string& path);

  void write(std::string_view text);
  void finish();

 private:
  std::ostream& standard_;
  std::optional<OutputFile> file_;
};

}  // namespace poise
