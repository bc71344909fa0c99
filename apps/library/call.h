#pragma once

#include <sstream>

#include "apps/cli/commands.h"
#include "apps/library/poise.h"

namespace poise {

struct Data::Cleaned {
  Options options;
  ReadOptions read_options;
  Log log;
};

// A library call as the invocation of a command.
class LibraryCall : std::streambuf {
 public:
  LibraryCall(const std::string& command, const ModelFile* model, const Data& data, const Options& options,
              const Notes& notes);
  // With flags that are already parsed.
  LibraryCall(Flags flags, const Notes& notes) : notes_(notes), flags_(std::move(flags)) {
    err_.exceptions(std::ios::badbit);
  }

  static std::shared_ptr<const void> cleaned_in(const Data& data) { return data.cleaned_; }

  Flags& flags() { return flags_; }
  Invocation invocation() const { return {flags_, console_, given_}; }
  std::string output() const { return out_.str(); }

 private:
  int overflow(int character) override;

  const Notes& notes_;
  Flags flags_;
  InMemory given_;
  std::string line_;
  std::ostringstream out_;
  std::ostream err_{this};
  Console console_{out_, err_};
};

}  // namespace poise
