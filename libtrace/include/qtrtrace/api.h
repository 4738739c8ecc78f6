#pragma once

// Marks what libqtrtrace exports. All else in it is hidden.
#define QTR_API __attribute__((visibility("default")))
