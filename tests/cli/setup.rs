//! `pfr setup`.
