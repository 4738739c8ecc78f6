// Makes room in a method that is too long for its probes. Nearly all such methods build tables.
//
// A *table* is a new array that straight-line code fills while nothing else can reach it, as for
// `new Object[][] {{"a", f()}, {"b", g()}}`. Its stores get no probes, nor do the tables in it. One
// probe after the last store logs them all. Likewise, a class initializer logs its final statics as
// it ends. No slot is written twice, and an object lives until the last event that names it, so
// logging late makes no death early.
#pragma once

#include "recorder/instrument/plan/method_body.h"

namespace qtrtrace::instrument {

// The same code, with the effects of those stores put off.
MethodBody WithTablesDeferred(MethodBody body);

}  // namespace qtrtrace::instrument
