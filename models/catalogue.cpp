#include "models/catalogue.h"

#include "models/asppa/asppa.h"
#include "models/baselines/counts.h"
#include "models/baselines/geomf.h"
#include "models/baselines/lore.h"
#include "models/baselines/pairwise.h"
#include "models/habit/habit.h"
#include "models/temn/temn.h"
#include "models/topics/topic_model.h"
#include "runtime/named.h"

namespace poise {

std::span<const ModelKind> catalogue() {
  static const std::vector<ModelKind> kinds = [] {
    std::vector<ModelKind> all{habit_kind(),           temn_kind(), temn_general_kind(),
                               temn_sequential_kind(), tlda_kind(), lda_kind()};
    std::ranges::copy(asppa_kinds(), std::back_inserter(all));
    std::ranges::copy(pairwise_kinds(), std::back_inserter(all));
    all.insert(all.end(), {geomf_kind(), lore_kind(), frequent_kind(), popular_kind()});
    return all;
  }();
  return kinds;
}

const ModelKind& find_model(std::string_view name) {
  const std::span<const ModelKind> kinds = catalogue();
  return find_named(kinds, name, "model");
}

}  // namespace poise
