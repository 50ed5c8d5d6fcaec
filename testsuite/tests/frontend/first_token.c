/ x; // error: expected a declaration
// DIAGNOSE:
