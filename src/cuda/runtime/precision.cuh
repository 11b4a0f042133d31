/* Turns a run-time choice of float or double into a template argument. */
#pragma once

/* Calls `action` with a zero of the type. */
template <class Action> void with_real(bool narrow, Action action) {
    if (narrow)
        action(0.0F);
    else
        action(0.0);
}
