//! What a pass may consult while it changes one function.
