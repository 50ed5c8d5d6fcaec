//! Runs IR directly, modelling poison.
