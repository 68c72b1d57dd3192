// Linked with libgcc's 64-bit division and conversions, which ARMv7 has no instructions for.

// Nothing divides by zero. These, which the ABI names, replace handlers that would raise a signal.
// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming)
int __aeabi_idiv0(int result) { return result; }
long long __aeabi_ldiv0(long long result) { return result; }
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)
