// TEMN: Zhou, Mascolo and Zhao, "Topic-Enhanced Memory Networks for Personalised Point-of-Interest Recommendation",
// KDD 2019. docs/models.md gives the equations and where the default recipe departs from them.
#pragma once

#include "models/training/model.h"

namespace poise {

ModelKind temn_kind();             // the paper's CPR
ModelKind temn_general_kind();     // GPR
ModelKind temn_sequential_kind();  // SPR

}  // namespace poise
