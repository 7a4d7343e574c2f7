//! Cursor, Copilot and Gemini.
