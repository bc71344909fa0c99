// TLDA and LDA as recommenders: score = sum over topics of p(topic | history) p(slot | topic) p(place | topic).
#pragma once

#include "models/training/model.h"

namespace poise {

ModelKind tlda_kind();
ModelKind lda_kind();

}  // namespace poise
