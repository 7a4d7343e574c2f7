//! Tests of the binary, in a scratch HOME.
