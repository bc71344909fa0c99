#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace poise {

// The only way that text gets into a page.
std::string escaped(std::string_view text);

std::string paragraph(std::string_view text);
std::string section(std::string_view title, std::string_view explanation, const std::string& content);
std::string figure(std::string_view title, const std::string& content);
std::string grid(const std::string& figures);
std::string html_table(const std::vector<std::vector<std::string>>& rows);  // the first is the header
std::string page(std::string_view title, const std::string& content);

}  // namespace poise
