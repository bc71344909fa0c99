// Whom `recommend` is asked about, and when.
#pragma once

#include "apps/cli/commands.h"
#include "models/training/recommender.h"

namespace poise {

struct Questions {
  std::vector<std::string> user_ids;  // beside `questions`
  std::vector<Question> questions;
};

// From --user, --at and --queries; with no user named, every user in the log.
Questions gather_questions(const Flags& flags, const ReadOptions& options, const Log& log);

// The IDs of --candidates: one on each line, or a table's place column.
std::vector<std::string> read_candidates(const Flags& flags);

}  // namespace poise
