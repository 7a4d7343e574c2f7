//! The recorded crash in `fixtures/`.
