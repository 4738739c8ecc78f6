#pragma once

#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"

#define QTR_RETURN_IF_ERROR(expression)                                              \
  do {                                                                               \
    if (absl::Status qtr_status = (expression); !qtr_status.ok()) return qtr_status; \
  } while (false)

// QTR_ASSIGN_OR_RETURN(auto value, MakeStatusOr());
#define QTR_ASSIGN_OR_RETURN(target, ...) \
  QTR_ASSIGN_OR_RETURN_VIA(QTR_JOIN(qtr_result_, __LINE__), target, __VA_ARGS__)

#define QTR_ASSIGN_OR_RETURN_VIA(result, target, ...)    \
  auto result = (__VA_ARGS__);                           \
  if (!(result).ok()) return std::move(result).status(); \
  target = *std::move(result)
#define QTR_JOIN(left, right) QTR_JOIN_EXPANDED(left, right)
#define QTR_JOIN_EXPANDED(left, right) left##right
